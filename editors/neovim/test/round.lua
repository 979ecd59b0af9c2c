-- A round of editing, in a folder that holds `vector_add.s`.
local support = require('support')
local await, await_problems, await_status = support.await, support.await_problems, support.await_status
local go_to = support.go_to

---@param text string
---@return string
local function highlight(text)
  go_to(text)
  return vim.fn.synIDattr(vim.fn.synID(vim.fn.line('.'), vim.fn.col('.'), 1), 'name')
end

---@return string
local function hover()
  vim.lsp.buf.hover()
  await('a hover', function()
    return vim.b.lsp_floating_preview
  end)
  local window = vim.b.lsp_floating_preview
  local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false)
  vim.api.nvim_win_close(window, true)
  return table.concat(lines, '\n')
end

vim.fn.writefile({ 'main:', '  movq %rsp, %rbp' }, 'x86.s')
vim.cmd.edit('x86.s')
await('a status', require('gcnls').status)
assert(vim.bo.filetype == 'asm')

vim.cmd.edit('vector_add.s')
support.await_filetype('amdgpu')
assert(highlight('v_add_f32') == 'amdgpuInstruction')
assert(highlight('vcc') == 'amdgpuRegister')
assert(highlight('kernarg_segment_align') == 'amdgpuMetadataKey')
await_status('gfx90a unbuilt')

vim.cmd('%substitute/v_add_f32/v_add_f23/')
local typo = await_problems(1)[1]
assert(typo.lnum == vim.fn.line('.') - 1 and typo.message:find('v_add_f32'), typo.message)
vim.cmd('%substitute/v_add_f23/v_add_f32/')
await_problems(0)

go_to('s_endpgm')
assert(hover():find('00 00 81 bf'))

go_to('SKIP_TO_GROUP s_b')
vim.lsp.buf.definition()
await('the jump', function()
  return vim.startswith(vim.api.nvim_get_current_line(), '.macro SKIP_TO_GROUP')
end)

go_to('s_skip')
vim.lsp.buf.rename('s_stride')
await('the rename', function()
  return vim.fn.search('s_skip', 'nw') == 0
end)

go_to('v_add_f32')
local row, column = unpack(vim.api.nvim_win_get_cursor(0))
local typed = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = row - 1, character = column + 7 } }
local _, response = next(assert(vim.lsp.buf_request_sync(0, 'textDocument/completion', typed, 60000)))
assert(response and response.result.items[1].label == 'v_add_f16', vim.inspect(response))

go_to('s_waitcnt vmcnt(0)')
vim.cmd.delete()
assert(await_problems(1)[1].code == 'missing-wait')
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred == true
  end,
})
await_problems(0)

vim.cmd('global/amdgcn_target/delete')
await('a guessed target', function()
  return require('gcnls').statusline():find('guessed')
end)
vim.cmd('Gcnls pin')
await('the pinned target', function()
  return not require('gcnls').statusline():find('guessed')
end)

vim.cmd.write()
await('the build', function()
  return vim.endswith(require('gcnls').statusline(), ' built')
end)

vim.fn.writefile({ '.rawcode', '.gpu Fiji', 's_nop 0; .byte 7 // 2 # why' }, 'miner.isa')
vim.cmd.edit('miner.isa')
await('the CLRX dialect', function()
  return vim.bo.commentstring == '# %s'
end)
for at, group in pairs({ [10] = 'amdgpuDirective', [21] = 'amdgpuNumber', [23] = 'amdgpuComment' }) do
  assert(vim.fn.synIDattr(vim.fn.synID(3, at, 1), 'name') == group, group)
end
