-- Types whole kernels into new files, key by key, in a second Neovim.
local support = require('support')

local editor = vim.fn.jobstart(
  { vim.v.progpath, '--clean', '--embed', '--headless', '-n', '-u', vim.g.gcnls_test_start },
  { rpc = true }
)

---@param code string
---@return any
local function evaluate(code, ...)
  return vim.rpcrequest(editor, 'nvim_exec_lua', code, { ... })
end

evaluate([[
  vim.api.nvim_create_autocmd('LspAttach', {
    callback = function(event)
      vim.lsp.completion.enable(true, event.data.client_id, event.buf, { autotrigger = true })
    end,
  })]])

---@param key string
local function press(key)
  vim.rpcrequest(editor, 'nvim_input', key)
  evaluate('return true')
end

--- Completion plugins take the first item on Enter, so this is what the line would become.
---@return string?
local function first_completion()
  return evaluate(
    [[local params = vim.lsp.util.make_position_params(0, 'utf-8')
      local _, reply = next(vim.lsp.buf_request_sync(0, 'textDocument/completion', params, ...) or {})
      local item = assert(reply).result and reply.result.items[1]
      return item and vim.api.nvim_get_current_line():sub(1, item.textEdit.range.start.character)
        .. item.textEdit.newText or vim.NIL]],
    support.PATIENCE_MS
  )
end

---@param name string
local function start_file(name)
  vim.rpcrequest(editor, 'nvim_command', 'edit! ' .. name)
  support.await('the server', function()
    return evaluate("return require('gcnls').status() ~= nil")
  end)
  press('i')
end

---@param example string
local function type_out(example)
  local lines = vim.fn.readfile(example)
  start_file('typed_' .. example)
  for _, line in ipairs(lines) do
    -- This takes the automatic indentation away.
    press('0<C-D>')
    for key in line:gmatch('.') do
      press(key == '<' and '<lt>' or key)
      if line == '.text' and key == '.' then
        support.await('the menu', function()
          return evaluate('return vim.fn.pumvisible() == 1')
        end)
      end
    end
    local completed = line:find('[%w_]$') and first_completion() or vim.NIL
    assert(completed == vim.NIL or completed == line, ('`%s` would become `%s`'):format(line, completed))
    press('<CR>')
  end
  press('<Esc>')
  local typed = assert(vim.rpcrequest(editor, 'nvim_buf_get_lines', 0, 0, -2, true))
  for number, line in ipairs(lines) do
    assert(typed[number] == line, ('%s:%d is `%s`'):format(example, number, typed[number]))
  end
  assert(evaluate('return vim.bo.filetype') == 'amdgpu')
  vim.rpcrequest(editor, 'nvim_command', 'silent write')
  support.await('the build', function()
    return vim.endswith(evaluate("return require('gcnls').statusline()"), ' built')
  end)
end

type_out('vector_add.s')
type_out('reduce_sum.s')

start_file('new.s')
press('kernel')
assert(assert(first_completion()):find('^%.amdgcn_target "amdgcn%-amd%-amdhsa%-%-gfx1251".*workgroup_id_x'))
vim.fn.jobstop(editor)
