-- Types what rocgdb prints into an empty file, key by key, and then explores it.
local support = require('support')

local LINES = {
  'Dump of assembler code for function scale(float*):',
  '   0x00007ffff4a01900 <+0>:  global_load_dword v2, v[0:1], off',
  '   0x00007ffff4a01908 <+8>:  s_cbranch_scc1 1  # 0x7ffff4a01910 <scale(float*)+16>',
  '   0x00007ffff4a0190c <+12>:  s_waitcnt vmcnt(0)',
  '7         p[1] = 2 * x;',
  '=> 0x00007ffff4a01910 <+16>:  v_add_f32_e32 v3, v2, v2',
  '   0x00007ffff4a01914 <+20>:  s_endpgm',
  'End of assembler dump.',
}

vim.o.showmode = false
vim.cmd.edit('crash.dis')
support.await('the server', function()
  return require('gcnls').status() ~= nil
end)
local client = assert(vim.lsp.get_clients({ bufnr = 0 })[1])
for key in table.concat(LINES, '\n'):gmatch('.') do
  support.press(key == '\n' and 'o0<C-D><Esc>' or 'A' .. key:gsub('<', '<lt>') .. '<Esc>')
  local position = vim.lsp.util.make_position_params(0, 'utf-8')
  for _, method in ipairs({ 'hover', 'definition', 'completion', 'signatureHelp', 'documentHighlight' }) do
    local reply = assert(client:request_sync('textDocument/' .. method, position, support.PATIENCE_MS, 0))
    assert(not reply.err, method .. ' failed on ' .. vim.api.nvim_get_current_line())
  end
end
assert(vim.deep_equal(vim.fn.getline(1, '$'), LINES), table.concat(vim.fn.getline(1, '$') --[[@as string[] ]], '\n'))
support.await_filetype('amdgpu')
vim.cmd.write()
local problem = support.await_problems(1)[1]
assert(problem.code == 'missing-wait' and problem.lnum == 5 and problem.col == 30, vim.inspect(problem))

support.go_to('+12>')
support.press('K')
support.await_window('4 bytes at address 0x7ffff4a0190c')

support.go_to('scale(float*)+16')
support.press('<C-]>')
support.await('the jump', function()
  return vim.fn.line('.') == 6
end)

support.go_to('global_load')
support.press('os_waitcnt vmcnt(0)<Esc>')
support.await_problems(0)
