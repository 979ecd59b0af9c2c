--- Gives a buffer our file type when the server says that it is AMD GPU code, unless the user has chosen another.
local M = {}

--- The server gets these as they are typed. Any other file is ours only if a kernel includes it.
local ASSEMBLY_ENDINGS = { 's', 'S', 'asm', 'inc', 'isa', 'mac' }

--- The `last_set_sid` of an option that a modeline set.
local MODELINE = -1

local DIALECTS = {
  llvm = { syntax = 'amdgpu', commentstring = '// %s', comments = 's1:/*,mb:*,ex:*/,://,:;' },
  clrx = { syntax = 'clrx', commentstring = '# %s', comments = 's1:/*,mb:*,ex:*/,:#' },
}

--- Whether the buffer has the file type that Neovim gave it, and has had no other since it was read.
---@param buffer integer
---@return boolean
local function is_as_detected(buffer)
  return vim.b[buffer].gcnls_detected == vim.bo[buffer].filetype
end

--- Takes the server's word on a buffer's dialect.
---@param buffer integer
---@param dialect gcnls.Dialect
function M.follow(buffer, dialect)
  if is_as_detected(buffer) and vim.bo[buffer].filetype ~= 'amdgpu' then
    vim.b[buffer].gcnls_detected = nil
    vim.bo[buffer].filetype = 'amdgpu'
  end
  if vim.bo[buffer].filetype == 'amdgpu' and vim.b[buffer].gcnls_dialect ~= dialect then
    vim.b[buffer].gcnls_dialect = dialect
    for option, value in pairs(DIALECTS[dialect]) do
      vim.bo[buffer][option] = value
    end
  end
end

--- Lets the server see a buffer that was just read.
---@param buffer integer
function M.on_read(buffer)
  if not (vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == '' and vim.lsp.is_enabled('gcnls')) then
    return
  end
  local path, filetype = vim.api.nvim_buf_get_name(buffer), vim.bo[buffer].filetype
  local is_chosen = filetype ~= (vim.filetype.match({ buf = buffer }) or '')
    or vim.api.nvim_get_option_info2('filetype', { buf = buffer }).last_set_sid == MODELINE
  local is_assembly = vim.list_contains(ASSEMBLY_ENDINGS, vim.fn.fnamemodify(path, ':e'))
  vim.b[buffer].gcnls_detected = not is_chosen and filetype or nil
  if vim.fs.basename(path) == 'gcnls.toml' or is_assembly and not is_chosen then
    require('gcnls.server').start(buffer, true)
  elseif not is_chosen and filetype ~= 'amdgpu' then
    for _, client in ipairs(vim.lsp.get_clients({ name = 'gcnls' })) do
      ---@diagnostic disable-next-line: param-type-mismatch
      client:request('gcnls/recognise', { uri = vim.uri_from_bufnr(buffer) }, function(_, answer)
        if answer and vim.api.nvim_buf_is_loaded(buffer) then
          M.follow(buffer, answer.dialect)
        end
      end, buffer)
    end
  end
  -- After `:edit`, the server may have nothing new to say.
  local status = require('gcnls').status(buffer)
  if status and status.dialect then
    M.follow(buffer, status.dialect)
  end
end

return M
