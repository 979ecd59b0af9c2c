-- Which files are ours, and the fix that edits `gcnls.toml`.
local support = require('support')

vim.fn.mkdir('.git')
vim.fn.writefile({ '.set rows, 4' }, 'sizes.h')
vim.fn.writefile({ '.set columns, 4' }, 'sizes.inc')
vim.fn.writefile({ 'int rows;' }, 'host.h')
local kernel = { '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"', '.include "sizes.h"', '.include "sizes.inc"' }
vim.fn.writefile(vim.list_extend(kernel, { '.rept TILE', 's_nop 0', '.endr', 's_endpgm' }), 'tile.s')

vim.cmd.edit('sizes.h')
local header = vim.api.nvim_get_current_buf()
vim.cmd.edit('tile.s')
support.await('a header that was read before its kernel', function()
  return vim.bo[header].filetype == 'amdgpu'
end)

vim.cmd.enew()
vim.fn.setline(1, 's_endpgm')
vim.cmd.write('unnamed.s')
support.await_filetype('amdgpu')

for _, name in ipairs({ 'tile.s', 'sizes.inc', 'new.amdgcn', 'new.gcn', 'new.clrx' }) do
  vim.cmd.edit(name)
  support.await_filetype('amdgpu')
end

---@param name string
---@param filetype string
local function assert_stays(name, filetype)
  support.await('the buffer to be looked at', function()
    return vim.b.gcnls_automatic or require('gcnls').status()
  end)
  support.settle()
  assert(vim.bo.filetype == filetype, ('%s became %s'):format(name, vim.bo.filetype))
end

vim.cmd.edit('host.h')
assert_stays('host.h', 'cpp')

vim.fn.writefile({ '// vim: ft=asm', 's_endpgm' }, 'modeline.s')
vim.o.modeline = true
vim.cmd.edit('modeline.s')
assert_stays('modeline.s', 'asm')

vim.cmd.edit('vector_add.s')
support.await_filetype('amdgpu')
vim.bo.filetype = 'asm'
vim.cmd('%substitute/gfx90a/gfx942/')
support.await('the new target', function()
  return require('gcnls').statusline():find('gfx942')
end)
assert(vim.bo.filetype == 'asm')
vim.cmd.edit({ bang = true })
support.await('the saved target', function()
  return require('gcnls').statusline():find('gfx90a')
end)
assert_stays('vector_add.s', 'asm')
vim.bo.filetype = 'text'
assert(require('gcnls').statusline() == '')

vim.cmd.edit({ 'tile.s', bang = true })
support.await_filetype('amdgpu')
local source = vim.api.nvim_get_current_buf()
support.await_problems(1)
support.go_to('TILE')
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.title:find('gcnls.toml', 1, true) ~= nil
  end,
})
support.await('the saved settings', function()
  return vim.fn.expand('%:t') == 'gcnls.toml' and not vim.bo.modified
end)
assert(vim.fn.join(vim.fn.readfile('gcnls.toml')):find('TILE'))
support.await('the symbol to be known', function()
  return #vim.diagnostic.get(source, { severity = vim.diagnostic.severity.ERROR }) == 0
end)

vim.fn.append(0, 'target = "gfx9999"')
assert(support.await_problems(1)[1].message:find('gfx9999'))
assert(vim.bo.filetype == 'toml')
