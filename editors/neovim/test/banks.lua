-- From a bank conflict to none, by the steps of the example's comments.
local support = require('support')

local READ = '  ds_read_b128'

---@param keys string
local function press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), 'tx', false)
end

--- Presses |K|, and waits for a floating window with this text.
---@param text string
local function await_hover(text)
  press('K')
  support.await('a hover with ' .. text, function()
    local window = vim.b.lsp_floating_preview
    local buffer = window and vim.api.nvim_win_is_valid(window) and vim.api.nvim_win_get_buf(window)
    return buffer and table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n'):find(text, 1, true)
  end)
  vim.api.nvim_win_close(vim.b.lsp_floating_preview, true)
end

vim.lsp.inlay_hint.enable()
vim.cmd.edit('transpose.s')
support.await_status('gfx942 unbuilt')
support.await_hint(READ, '‹8-way conflict, 64 cycles›')
support.go_to(READ)
press('w')
await_hover('cycle 8 23  .')

support.go_to('.set PADDING')
press('f0r4')
support.await_hint(READ, '‹no conflict, 8 cycles›')
support.await('no diagnostic', function()
  return #vim.diagnostic.get(0) == 0
end)
support.go_to(READ)
press('$h')
await_hover('v4 = 144 * tid.x + 16 * tid.y')

local client = assert(vim.lsp.get_clients({ name = 'gcnls' })[1])
client:notify('workspace/didChangeConfiguration', { settings = { gcnls = { ['inlay-hints'] = { banks = false } } } })
support.await('hints without cycles', function()
  local hints = support.hints_on(READ)
  return hints:find('v[6:9]', 1, true) and not hints:find('cycles')
end)
