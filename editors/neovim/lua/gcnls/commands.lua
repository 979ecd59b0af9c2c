--- The subcommands of `:Gcnls`.
local M = {}

---@param message string
local function complain(message)
  vim.notify('gcnls: ' .. message, vim.log.levels.ERROR)
end

--- Runs one of the server's commands on the current buffer.
---@param command string
---@param argument? string
---@param on_result? fun(result: any)
local function execute(command, argument, on_result)
  local client = vim.lsp.get_clients({ name = 'gcnls', bufnr = 0 })[1]
  if not client then
    return complain('the server is not attached to this buffer; see :checkhealth gcnls')
  end
  local params = { command = 'gcnls.' .. command, arguments = { vim.uri_from_bufnr(0), argument } }
  client:request('workspace/executeCommand', params, function(failure, result)
    if failure then
      complain(failure.message)
    elseif on_result then
      on_result(result)
    end
  end, 0)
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

function subcommands.config(name)
  if name then
    return execute('selectConfiguration', name)
  elseif #configurations() == 0 then
    return complain('gcnls.toml names no configuration for this file')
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
    return complain(('no subcommand `%s`; there are %s'):format(name, table.concat(names(), ', ')))
  end
  subcommands[name](argument)
end

---@param lead string the word being typed
---@param line string the whole command line
---@return string[]
function M.complete(lead, line)
  local words = line:match('%sconfig%s') and configurations() or names()
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
