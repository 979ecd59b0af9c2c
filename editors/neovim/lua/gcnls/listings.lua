--- Expanded source and disassembly, in read-only buffers that `:write NAME` saves as source.
local server = require('gcnls.server')

local M = {}

---@class gcnls.Listing
---@field text string
---@field dialect gcnls.Dialect|'hsail'
---@field warnings? string[]

---@param buffer integer
---@param listing gcnls.Listing
local function fill(buffer, listing)
  local options = vim.bo[buffer]
  options.modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(listing.text, '\n', { trimempty = true }))
  options.modifiable, options.modified = false, false
  options.filetype = listing.dialect == 'hsail' and 'hsail' or 'amdgpu'
  if options.filetype == 'amdgpu' then
    require('gcnls.filetype').follow(buffer, listing.dialect --[[@as gcnls.Dialect]])
  end
  for _, warning in ipairs(listing.warnings or {}) do
    vim.notify('gcnls: ' .. warning, vim.log.levels.WARN)
  end
end

--- Shows a listing beside the current window, under a name such as `gcnls:///work/add.expanded.s`.
---@param origin string a path
---@param kind 'expanded'|'disassembly'
---@param listing gcnls.Listing
local function show(origin, kind, listing)
  local buffer = vim.fn.bufadd(('gcnls://%s.%s.s'):format(vim.fn.fnamemodify(origin, ':r'), kind))
  vim.bo[buffer].buftype, vim.bo[buffer].bufhidden, vim.bo[buffer].swapfile = 'nofile', 'wipe', false
  vim.fn.bufload(buffer)
  fill(buffer, listing)
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    vim.api.nvim_open_win(buffer, true, { vertical = true })
  end
end

--- Of a binary with several code objects, the user picks one.
---@param path string
---@param on_listing fun(listing: gcnls.Listing)
---@param index? integer
local function disassemble(path, on_listing, index)
  server.request('gcnls/disassemble', { uri = vim.uri_from_fname(path), index = index }, function(answer)
    if answer.text then
      return on_listing(answer)
    end
    vim.ui.select(answer.members, { prompt = 'Code object' }, function(_, position)
      if position then
        disassemble(path, on_listing, position - 1)
      end
    end)
  end)
end

function M.show_expanded()
  local path = vim.api.nvim_buf_get_name(0)
  server.request('gcnls/expand', { textDocument = { uri = vim.uri_from_bufnr(0) } }, function(listing)
    show(path, 'expanded', listing)
  end)
end

---@param path string
function M.show_disassembly(path)
  disassemble(path, function(listing)
    show(path, 'disassembly', listing)
  end)
end

--- Other languages' sources end in `.co` too. Every format of code objects has a zero byte near its start.
---@param path string
---@return boolean
local function is_binary(path)
  return vim.fn.filereadable(path) == 1 and vim.fn.readblob(path, 0, 64):find('\0', 1, true) ~= nil
end

--- Reads a code object for `:edit`: as its disassembly, which is never written over it, or under 'binary' as it is.
---@param buffer integer
function M.read_binary(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  if vim.bo[buffer].binary or vim.v.cmdarg:find('++bin', 1, true) then
    return vim.cmd(('noautocmd edit ++bin %s'):format(vim.fn.fnameescape(path)))
  end
  if not is_binary(path) then
    vim.cmd(('noautocmd edit %s'):format(vim.fn.fnameescape(path)))
    return vim.api.nvim_exec_autocmds('BufReadPost', { buffer = buffer })
  end
  vim.bo[buffer].buftype, vim.bo[buffer].swapfile, vim.bo[buffer].modifiable = 'nowrite', false, false
  disassemble(path, function(listing)
    if vim.api.nvim_buf_is_loaded(buffer) then
      fill(buffer, listing)
    end
  end)
end

return M
