--- What the server last said about each buffer.
local M = {}

---@class gcnls.Status
---@field uri string
---@field target? string
---@field guessed boolean whether the target was inferred from the code
---@field dialect? 'llvm'|'clrx'
---@field configuration? string
---@field configurations string[]
---@field build? 'built'|'stale'|'failed'|'refused' how the last save ended

local DIALECTS = {
  llvm = { syntax = 'amdgpu', commentstring = '// %s', comments = 's1:/*,mb:*,ex:*/,://,:;' },
  clrx = { syntax = 'clrx', commentstring = '# %s', comments = 's1:/*,mb:*,ex:*/,:#' },
}

---@param status gcnls.Status
function M.on_status(status)
  local buffer = vim.uri_to_bufnr(status.uri)
  if status.dialect and status.dialect ~= (M.status(buffer) or {}).dialect then
    for option, value in pairs(DIALECTS[status.dialect]) do
      vim.bo[buffer][option] = value
    end
  end
  vim.b[buffer].gcnls_status = status
  vim.api.nvim_exec_autocmds('User', { pattern = 'GcnlsStatus', data = status, modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

---@param buffer? integer the current one by default
---@return gcnls.Status?
function M.status(buffer)
  return vim.b[buffer or 0].gcnls_status
end

--- The target, the configuration and the last build, such as `gfx90a (guessed)` or `gfx942 [large] built`.
---@param buffer? integer the current one by default
---@return string
function M.statusline(buffer)
  local status = M.status(buffer)
  if not status or not status.target then
    return ''
  end
  local parts = { status.target }
  parts[#parts + 1] = status.guessed and '(guessed)' or nil
  parts[#parts + 1] = status.configuration and ('[%s]'):format(status.configuration)
  parts[#parts + 1] = status.build
  return table.concat(parts, ' ')
end

return M
