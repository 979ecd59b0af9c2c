-- What the tests share. Each runs in a folder of its own, with the examples in it:
--   nvim --clean --headless -u start.lua -l TEST.lua
local M = { PATIENCE_MS = 60000 }

---@param what string
---@param holds fun(): any
function M.await(what, holds)
  assert(vim.wait(M.PATIENCE_MS, function()
    return holds() and true or false
  end, 5), 'waited in vain for ' .. what)
end

---@param text string
function M.go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search('\\V' .. text) > 0, 'no line has ' .. text)
end

---@param text string
function M.await_status(text)
  M.await('the status ' .. text, function()
    return require('gcnls').statusline() == text
  end)
end

---@param count integer
---@return vim.Diagnostic[]
function M.await_problems(count)
  local serious = { severity = { min = vim.diagnostic.severity.WARN } }
  M.await(count .. ' problems', function()
    return #vim.diagnostic.get(0, serious) == count
  end)
  return vim.diagnostic.get(0, serious)
end

---@param filetype string
function M.await_filetype(filetype)
  M.await('the file type ' .. filetype, function()
    return vim.bo.filetype == filetype
  end)
end

---@param text string
function M.await_text(text)
  M.await('the text ' .. text, function()
    return vim.fn.search('\\V' .. text, 'nw') > 0
  end)
end

--- Returns when the server has answered all that the current buffer sent before.
function M.settle()
  local client = assert(vim.lsp.get_clients({ name = 'gcnls' })[1])
  client:request_sync('workspace/symbol', { query = 'nothing' }, M.PATIENCE_MS)
end

return M
