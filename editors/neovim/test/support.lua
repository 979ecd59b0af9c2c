-- What the tests share. Each runs in a folder of its own, with the examples in it:
--   nvim --clean --headless -u start.lua -l TEST.lua
local M = { PATIENCE_MS = 60000 }

---@type string[]
local messages = {}
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(message)
  table.insert(messages, message)
end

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

---@param keys string
function M.press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), 'tx', false)
end

---@param text string
function M.await_message(text)
  M.await('a message with ' .. text, function()
    return table.concat(messages, '\n'):find(text, 1, true)
  end)
  messages = {}
end

--- Waits for a floating window with this text, and closes it.
---@param text string
function M.await_window(text)
  M.await('a window with ' .. text, function()
    local window = vim.b.lsp_floating_preview
    local buffer = window and vim.api.nvim_win_is_valid(window) and vim.api.nvim_win_get_buf(window)
    return buffer and table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n'):find(text, 1, true)
  end)
  vim.api.nvim_win_close(vim.b.lsp_floating_preview, true)
end

--- The labels of the inlay hints that Neovim has for the first line with this text.
---@param text string
---@return string
function M.hints_on(text)
  local line = vim.fn.match(vim.fn.getline(1, '$'), '\\V' .. text)
  local labels = {}
  for _, hint in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do
    labels[#labels + 1] = hint.inlay_hint.position.line == line and hint.inlay_hint.label or nil
  end
  return table.concat(labels)
end

---@param text string what the line has
---@param hint string
function M.await_hint(text, hint)
  M.await('the hint ' .. hint, function()
    return M.hints_on(text):find(hint, 1, true)
  end)
end

--- Returns when the server has answered all that the current buffer sent before.
function M.settle()
  local client = assert(vim.lsp.get_clients({ name = 'gcnls' })[1])
  client:request_sync('workspace/symbol', { query = 'nothing' }, M.PATIENCE_MS)
end

return M
