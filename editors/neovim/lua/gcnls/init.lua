--- What the server last said about each buffer.
local M = {}

---@alias gcnls.Dialect 'llvm'|'clrx'

---@class gcnls.Status
---@field uri string
---@field target? string
---@field guessed boolean whether the target was inferred from the code
---@field dialect? gcnls.Dialect present if the buffer is AMD GPU code
---@field configuration? string
---@field configurations string[]
---@field build? 'built'|'stale'|'failed'|'refused'|'unbuilt' how the output on disk stands to the saved sources
---@field buildNote? string why it is not built
---@field output? string the output's URI
---@field includer? string the URI of the source in which a fragment is checked

---@param buffer integer
---@param client vim.lsp.Client
function M.on_attach(buffer, client)
  -- By default Neovim inserts the first item as soon as a menu opens, in the middle of what is being typed.
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd('setlocal completeopt+=menuone completeopt+=noselect')
  end)
  require('gcnls.filetype').recognise_all(client)
end

---@param buffer integer
function M.on_detach(buffer)
  vim.b[buffer].gcnls_status = nil
end

---@param status gcnls.Status
function M.on_status(status)
  local buffer = vim.uri_to_bufnr(status.uri)
  if #vim.lsp.get_clients({ name = 'gcnls', bufnr = buffer }) == 0 then
    return
  end
  if status.dialect then
    require('gcnls.filetype').follow(buffer, status.dialect)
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

--- The target, the configuration and the state of the output, such as `gfx90a (guessed)` or `gfx942 [large] built`.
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
