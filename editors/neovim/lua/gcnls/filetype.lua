--- Gives a buffer our file type when the server says that it is AMD GPU code, unless the user has chosen another.
local M = {}

--- The server gets these as they are typed. Any other file is ours only if a kernel includes it.
local ASSEMBLY_ENDINGS = { 's', 'S', 'asm', 'inc', 'isa', 'mac', 'dis', 'objdump' }

--- The `last_set_sid` of an option that a modeline set.
local MODELINE = -1

local DIALECTS = {
  llvm = { syntax = 'amdgpu', commentstring = '// %s', comments = 's1:/*,mb:*,ex:*/,://,:;' },
  clrx = { syntax = 'clrx', commentstring = '# %s', comments = 's1:/*,mb:*,ex:*/,:#' },
}

--- Whether the buffer has the file type that Neovim or this plugin gave it.
---@param buffer integer
---@return boolean
local function is_automatic(buffer)
  return vim.b[buffer].gcnls_automatic == vim.bo[buffer].filetype
end

--- Takes the server's word on a buffer's dialect.
---@param buffer integer
---@param dialect gcnls.Dialect
function M.follow(buffer, dialect)
  if is_automatic(buffer) and vim.bo[buffer].filetype ~= 'amdgpu' then
    vim.b[buffer].gcnls_automatic = 'amdgpu'
    vim.bo[buffer].filetype = 'amdgpu'
  end
  if vim.bo[buffer].filetype == 'amdgpu' and vim.b[buffer].gcnls_dialect ~= dialect then
    vim.b[buffer].gcnls_dialect = dialect
    for option, value in pairs(DIALECTS[dialect]) do
      vim.bo[buffer][option] = value
    end
  end
end

--- Asks whether a kernel includes a buffer that the server does not have.
---@param client vim.lsp.Client
---@param buffer integer
local function recognise(client, buffer)
  if is_automatic(buffer) and vim.bo[buffer].filetype ~= 'amdgpu' and not client.attached_buffers[buffer] then
    ---@diagnostic disable-next-line: param-type-mismatch
    client:request('gcnls/recognise', { uri = vim.uri_from_bufnr(buffer) }, function(_, answer)
      if answer and vim.api.nvim_buf_is_loaded(buffer) then
        M.follow(buffer, answer.dialect)
      end
    end, buffer)
  end
end

--- For the buffers that were read before the server ran.
---@param client vim.lsp.Client
function M.recognise_all(client)
  for _, buffer in ipairs(vim.tbl_filter(vim.api.nvim_buf_is_loaded, vim.api.nvim_list_bufs())) do
    recognise(client, buffer)
  end
end

--- Notes a file type that the user set, since `:edit` is about to detect one anew.
---@param buffer integer
function M.before_read(buffer)
  local is_chosen = vim.b[buffer].gcnls_path ~= nil and not is_automatic(buffer)
  vim.b[buffer].gcnls_chosen = is_chosen and vim.bo[buffer].filetype or nil
  vim.b[buffer].gcnls_path, vim.b[buffer].gcnls_automatic = nil, nil
end

--- Lets the server see a buffer that was just read, or has a new name.
---@param buffer integer
function M.consider(buffer)
  if not (vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == '' and vim.lsp.is_enabled('gcnls')) then
    return
  end
  local path, state = vim.api.nvim_buf_get_name(buffer), vim.b[buffer]
  if state.gcnls_path == path then
    return
  end
  local chosen = state.gcnls_chosen
  state.gcnls_path, state.gcnls_chosen = path, nil
  if chosen and chosen ~= vim.bo[buffer].filetype then
    vim.bo[buffer].filetype = chosen
  end
  local filetype = vim.bo[buffer].filetype
  local is_chosen = chosen ~= nil
    or filetype ~= (vim.filetype.match({ buf = buffer }) or '')
    or vim.api.nvim_get_option_info2('filetype', { buf = buffer }).last_set_sid == MODELINE
  local is_assembly = vim.list_contains(ASSEMBLY_ENDINGS, vim.fn.fnamemodify(path, ':e'))
  state.gcnls_automatic = not is_chosen and filetype or nil
  if vim.fs.basename(path) == 'gcnls.toml' or is_assembly and not is_chosen then
    require('gcnls.server').start(buffer, true)
  else
    for _, client in ipairs(vim.lsp.get_clients({ name = 'gcnls' })) do
      recognise(client, buffer)
    end
  end
  -- The server may have spoken already.
  local status = require('gcnls').status(buffer)
  if status and status.dialect then
    M.follow(buffer, status.dialect)
  end
end

return M
