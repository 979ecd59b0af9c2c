--- Starts the server for buffers that |vim.lsp.enable()| does not cover, and sends it requests.
local M = {}

local START_TIMEOUT_MS = 10000

---@param message string
function M.complain(message)
  vim.notify('gcnls: ' .. message, vim.log.levels.ERROR)
end

--- The server of the buffer's project. It may still be starting.
---@param buffer integer
---@param attach boolean
---@return vim.lsp.Client?
function M.start(buffer, attach)
  local config = vim.deepcopy(assert(vim.lsp.config.gcnls)) --[[@as vim.lsp.ClientConfig]]
  if type(config.root_dir) ~= 'string' then
    config.root_dir = vim.fs.root(buffer, vim.lsp.config.gcnls.root_markers)
  end
  local id = vim.lsp.start(config, { bufnr = buffer, attach = attach, silent = true })
  return id and vim.lsp.get_client_by_id(id)
end

--- Asks the server of the current buffer, and shows a failure to the user.
---@param method string
---@param params table
---@param on_result? fun(result: any)
function M.request(method, params, on_result)
  local client = vim.lsp.get_clients({ name = 'gcnls', bufnr = 0 })[1] or M.start(vim.api.nvim_get_current_buf(), false)
  local function is_ready()
    return client ~= nil and client.initialized == true
  end
  if not (client and vim.wait(START_TIMEOUT_MS, is_ready, 5)) then
    return M.complain('the server does not run; see :checkhealth gcnls')
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request(method, params, function(failure, result)
    if failure then
      M.complain(failure.message)
    elseif on_result then
      on_result(result)
    end
  end)
end

--- Runs one of the server's commands on the current buffer.
---@param command string
---@param argument? string
---@param on_result? fun(result: any)
function M.execute(command, argument, on_result)
  local params = { command = 'gcnls.' .. command, arguments = { vim.uri_from_bufnr(0), argument } }
  M.request('workspace/executeCommand', params, on_result)
end

--- Neovim watches no files on Linux, so the server is told of each one that is written here.
---@param path string
function M.report_written(path)
  local change = { uri = vim.uri_from_fname(path), type = vim.lsp.protocol.FileChangeType.Changed }
  for _, client in ipairs(vim.lsp.get_clients({ name = 'gcnls' })) do
    client:notify('workspace/didChangeWatchedFiles', { changes = { change } })
  end
end

return M
