-- Expanded source and disassembly.
local support = require('support')

---@param name string
local function await_listing(name)
  support.await(name, function()
    return vim.fn.expand('%:t') == name and vim.fn.search('s_addc_u32', 'nw') > 0
  end)
  assert(vim.bo.filetype == 'amdgpu' and not vim.bo.modifiable)
end

vim.cmd.edit('vector_add.s')
support.await_filetype('amdgpu')
vim.cmd.write()
support.await_status('gfx90a built')

vim.cmd('%substitute/v_add_f32/v_mul_f32/')
vim.cmd.Gcnls('expand')
await_listing('vector_add.expanded.s')
support.go_to('v_mul_f32')
vim.cmd.close()
assert(vim.bo.modified, 'the source was saved unasked')

vim.cmd.Gcnls('disasm')
await_listing('vector_add.disassembly.s')
vim.cmd.close()

vim.cmd.edit('vector_add.co')
await_listing('vector_add.co')
assert(not pcall(vim.cmd.write, { bang = true }), 'the listing replaced its binary')
vim.cmd.write('copy.s')
vim.cmd.edit('copy.s')
support.await_status('gfx90a unbuilt')
support.await_problems(0)

vim.fn.writefile(vim.fn.readblob('vector_add.co', 0, 100), 'damaged.co')
vim.cmd.edit('damaged.co')
support.await_message('damaged.co')

vim.cmd('edit ++bin damaged.co')
assert(vim.startswith(vim.fn.getline(1), '\127ELF'))

vim.fn.writefile({ 'only text' }, 'notes.co')
vim.cmd.edit('notes.co')
assert(vim.fn.getline(1) == 'only text' and vim.bo.modifiable and vim.bo.buftype == '')
