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

--- Shows in a new window what the `gcnls` binary prints.
---@param arguments string[]
local function show_output(arguments)
  local command = { vim.lsp.config.gcnls.cmd[1], unpack(arguments) }
  local run = vim.system(command, { text = true }):wait()
  if run.code ~= 0 then
    return complain(run.stderr)
  end
  vim.cmd('vertical new')
  vim.bo.buftype, vim.bo.bufhidden, vim.bo.filetype = 'nofile', 'wipe', 'amdgpu'
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(run.stdout, '\n', { trimempty = true }))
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
  local arguments, status = { 'expand', vim.api.nvim_buf_get_name(0) }, require('gcnls').status()
  if status then
    vim.list_extend(arguments, status.target and { '--target', status.target } or {})
    vim.list_extend(arguments, status.configuration and { '--config', status.configuration } or {})
  end
  show_output(arguments)
end

function subcommands.disasm(path)
  show_output({ 'disasm', vim.fn.fnamemodify(path or vim.fn.expand('%:p:r') .. '.co', ':p') })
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
