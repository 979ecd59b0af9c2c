--- The cycles of a loop or of some lines, and profiles of rocprofv3.
local server = require('gcnls.server')

local M = {}

---@class gcnls.Timeline
---@field title string
---@field summary string[]

---@alias gcnls.ProfiledLine { uri: string, line: integer, text: string, label: string }

---@class gcnls.Profile
---@field summary string
---@field worst gcnls.ProfiledLine[]
---@field worstInMacros gcnls.ProfiledLine[]

--- Shows the figures of some lines, or else of the loop at the cursor, in a floating window.
---@param lines? gcnls.Lines
function M.show_cycles(lines)
  local start = { line = (lines and lines.first or vim.fn.line('.')) - 1, character = 0 }
  local range = { start = start, ['end'] = lines and { line = lines.last, character = 0 } or start }
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, range = range }
  ---@param timeline? gcnls.Timeline
  server.request('gcnls/timeline', params, function(timeline)
    if not timeline then
      return server.complain('there is no code here')
    end
    local text = vim.list_extend({ timeline.title, '' }, timeline.summary)
    vim.lsp.util.open_floating_preview(text, 'text', { focus_id = 'gcnls-cycles' })
  end)
end

---@param rows gcnls.ProfiledLine[]
---@param prefix string
---@return vim.quickfix.entry[]
local function quickfix_items(rows, prefix)
  return vim.tbl_map(function(row)
    return { filename = vim.uri_to_fname(row.uri), lnum = row.line + 1, text = prefix .. row.label .. ': ' .. row.text }
  end, rows)
end

---@param profile gcnls.Profile
local function list_worst_lines(profile)
  local items = quickfix_items(profile.worst, '')
  vim.list_extend(items, quickfix_items(profile.worstInMacros, 'in a macro: '))
  vim.fn.setqflist({}, ' ', { title = 'gcnls: the worst lines', items = items })
  local window = vim.api.nvim_get_current_win()
  vim.cmd.cwindow()
  vim.fn.win_gotoid(window)
  vim.notify('gcnls: ' .. profile.summary)
end

--- The figures come as inlay hints, so this turns those on in the buffer.
---@param path string
function M.load_profile(path)
  local buffer = vim.api.nvim_get_current_buf()
  server.execute('loadProfile', vim.uri_from_fname(vim.fn.fnamemodify(path, ':p')), function(profile)
    if vim.api.nvim_buf_is_loaded(buffer) then
      vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    end
    list_worst_lines(profile)
  end)
end

function M.show_worst_lines()
  server.execute('profile', nil, function(profile)
    if not profile then
      return server.complain('this buffer has no profile; load one with `:Gcnls profile FILE`')
    end
    list_worst_lines(profile)
  end)
end

return M
