-- From a bank conflict to none, by the steps of the example's comments.
local support = require('support')

local READ = '  ds_read_b128'

vim.lsp.inlay_hint.enable()
vim.cmd.edit('transpose.s')
support.await_status('gfx942 unbuilt')
support.await_hint(READ, '‹8-way conflict, 64 cycles›')
support.go_to(READ)
support.press('wK')
support.await_window('cycle 8 23  .')

support.go_to('.set PADDING')
support.press('f0r4')
support.await_hint(READ, '‹no conflict, 8 cycles›')
support.await('no diagnostic', function()
  return #vim.diagnostic.get(0) == 0
end)
support.go_to(READ)
support.press('$hK')
support.await_window('v4 = 144 * tid.x + 16 * tid.y')

local client = assert(vim.lsp.get_clients({ name = 'gcnls' })[1])
client:notify('workspace/didChangeConfiguration', { settings = { gcnls = { ['inlay-hints'] = { banks = false } } } })
support.await('hints without cycles', function()
  local hints = support.hints_on(READ)
  return hints:find('v[6:9]', 1, true) and not hints:find('cycles')
end)
