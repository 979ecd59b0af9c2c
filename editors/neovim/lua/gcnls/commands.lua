--- The subcommands of `:Gcnls`.
local listings = require('gcnls.listings')
local server = require('gcnls.server')

local M = {}

--- Runs one of the server's commands on the current buffer.
---@param command string
---@param argument? string
local function execute(command, argument)
  local params = { command = 'gcnls.' .. command, arguments = { vim.uri_from_bufnr(0), argument } }
  server.request('workspace/executeCommand', params)
end

---@return string[]
local function configurations()
  local status = require('gcnls').status()
  return status and status.configurations or {}
end

---@type table<string, fun(argument?: string)>
local subcommands = {}

function subcommands.build()
  execute('build')
end

function subcommands.adopt()
  execute('adoptOutput')
end

function subcommands.pin()
  execute('pinTarget')
end

function subcommands.expand()
  listings.show_expanded()
end

function subcommands.disasm(path)
  local output = (require('gcnls').status() or {}).output
  path = path or output and vim.uri_to_fname(output) or vim.fn.expand('%:r') .. '.co'
  listings.show_disassembly(vim.fn.fnamemodify(path, ':p'))
end

function subcommands.config(name)
  if name then
    return execute('selectConfiguration', name)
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
function M.run(name, argument)
  if not subcommands[name] then
    return server.complain(('no subcommand `%s`; there are %s'):format(name, table.concat(names(), ', ')))
  end
  subcommands[name](argument)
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
  if line:match('%sdisasm%s') then
    return vim.fn.getcompletion(lead, 'file')
  end
  local words = line:match('%sconfig%s') and configurations() or names()
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
