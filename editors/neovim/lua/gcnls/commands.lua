--- The subcommands of `:Gcnls`.
local listings = require('gcnls.listings')
local server = require('gcnls.server')
local tuning = require('gcnls.tuning')

local M = {}

---@return string[]
local function configurations()
  local status = require('gcnls').status()
  return status and status.configurations or {}
end

--- The range of a command, counted from 1.
---@class gcnls.Lines
---@field first integer
---@field last integer

---@type table<string, fun(argument?: string, lines?: gcnls.Lines)>
local subcommands = {}

function subcommands.build()
  server.execute('build')
end

function subcommands.adopt()
  server.execute('adoptOutput')
end

function subcommands.pin()
  server.execute('pinTarget')
end

function subcommands.expand()
  listings.show_expanded()
end

function subcommands.disasm(path)
  local output = (require('gcnls').status() or {}).output
  path = path or output and vim.uri_to_fname(output) or vim.fn.expand('%:r') .. '.co'
  listings.show_disassembly(vim.fn.fnamemodify(path, ':p'))
end

function subcommands.cycles(_, lines)
  tuning.show_cycles(lines)
end

function subcommands.profile(path)
  if path then
    tuning.load_profile(path)
  else
    tuning.show_worst_lines()
  end
end

function subcommands.noprofile()
  server.execute('clearProfile')
end

function subcommands.config(name)
  if name then
    return server.execute('selectConfiguration', name)
  elseif #configurations() == 0 then
    return server.complain('gcnls.toml names no configuration for this file')
  end
  vim.ui.select(configurations(), { prompt = 'Configuration' }, function(choice)
    if choice then
      subcommands.config(choice)
    end
  end)
end

---@return string[]
local function names()
  local list = vim.tbl_keys(subcommands)
  table.sort(list)
  return list
end

---@param name string
---@param argument? string
---@param lines? gcnls.Lines
function M.run(name, argument, lines)
  if not subcommands[name] then
    return server.complain(('no subcommand `%s`; there are %s'):format(name, table.concat(names(), ', ')))
  end
  subcommands[name](argument, lines)
end

--- Follows a fix that edits `gcnls.toml`, which would otherwise lie unsaved in a hidden buffer.
---@param uri string
function M.save_and_show(uri)
  local buffer = vim.uri_to_bufnr(uri)
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    vim.api.nvim_open_win(buffer, true, { vertical = false })
  end
  vim.cmd.update()
end

---@param lead string the word being typed
---@param line string the whole command line
---@return string[]
function M.complete(lead, line)
  if line:match('%sdisasm%s') or line:match('%sprofile%s') then
    return vim.fn.getcompletion(lead, 'file')
  end
  local words = line:match('%sconfig%s') and configurations() or names()
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
