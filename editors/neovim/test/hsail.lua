-- An HSAIL module, typed key by key, mended, read and built.
local support = require('support')
local await_problems, await_status, go_to, press =
  support.await_problems, support.await_status, support.go_to, support.press

---@param text string
---@return string
local function highlight(text)
  go_to(text)
  return vim.fn.synIDattr(vim.fn.synID(vim.fn.line('.'), vim.fn.col('.'), 1), 'name')
end

local LINES = {
  'module &m:1:0:$full:$large:$default;',
  'global_u32 &total = 0;',
  'kernel &count()',
  '{',
  'workitemabsid_u32 $s0, 0;',
  '@again:',
  'atomicnoret_add_global_rlx_agent_equiv(1)_u32 [&total], 1; // ret',
  'sub_u32 $s0, $s0, 1;',
  'cmp_gt_b1_s32 $c0, $s0, 0;',
  'cbr_b1 $c0, @again;',
  'ret;',
  '};',
}

vim.cmd.edit('count.hsail')
assert(vim.bo.filetype == 'hsail')
support.await('a status', require('gcnls').status)
vim.bo.autoindent, vim.bo.formatoptions = false, ''
for key in table.concat(LINES, '\r'):gmatch('.') do
  press('A' .. key .. '<Esc>')
  support.settle()
end
assert(vim.deep_equal(vim.fn.getline(1, '$'), LINES), table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n'))
await_problems(0)

for text, group in pairs({
  ['$full'] = 'hsailConstant',
  ['global_u32'] = 'hsailStorage',
  ['kernel'] = 'hsailKeyword',
  ['atomicnoret'] = 'hsailInstruction',
  ['_u32 [&total]'] = 'hsailModifiers',
  ['&total'] = 'hsailGlobal',
  ['@again'] = 'hsailLabel',
  ['$c0'] = 'hsailRegister',
  ['// ret'] = 'hsailComment',
}) do
  assert(highlight(text) == group, text .. ' is ' .. highlight(text))
end

press(':write<CR>')
await_status('hsail built')
local built = vim.fn.readblob('count.brig')
assert(built:sub(1, 8) == 'HSA BRIG')

go_to('$s0, $s0, 1')
press('lrd')
local mistake = await_problems(1)[1]
assert(mistake.lnum == 7 and mistake.message:find('`$s` register', 1, true), mistake.message)
press(':write<CR>')
await_status('hsail stale')
assert(vim.fn.readblob('count.brig') == built)
press('rs:write<CR>')
await_status('hsail built')

go_to('sub_u32')
press('K')
support.await_window('14 00        opcode     sub')

go_to('@again;')
vim.lsp.buf.definition()
support.await('the label', function()
  return vim.fn.line('.') == 6
end)

vim.lsp.buf.document_symbol()
support.await('the outline', function()
  return #vim.fn.getloclist(0) == 3
end)
vim.cmd.lclose()

vim.cmd.edit('count.brig')
support.await_text('cbr_b1 $c0, @again;')
assert(vim.bo.filetype == 'hsail' and not vim.bo.modifiable)
