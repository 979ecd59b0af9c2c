--- Tells AMD GPU assembly from other assembly by its content.
local M = {}

local LINES_READ = 2000

--- Lua patterns for lines that only AMD GPU assembly has.
local SIGNS = {
  '%.amdgcn[_.]',
  '%.amdhsa_',
  '%.amdgpu_',
  '%.amd_kernel_code_t',
  '%.hsa_code_object',
  '^%s*%.amdcl2',
  '^%s*%.rocm',
  '^%s*%.gallium',
  '^%s*%.rawcode',
  '^%s*%.gpu%s',
  'gcnls:',
  '^%s*s_waitcnt',
  '^%s*s_endpgm',
  '^%s*[sv]_[%w_]+_[bfiu]%d%d%f[%W]',
  '^%s*[%w_]+_dwordx?%d*%s+[sv][%d%[]',
}

---@param _ string the file's path
---@param buffer? integer
---@return 'amdgpu'?
function M.detect(_, buffer)
  if not buffer or not vim.api.nvim_buf_is_valid(buffer) then
    return
  end
  for _, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, LINES_READ, false)) do
    for _, sign in ipairs(SIGNS) do
      if line:find(sign) then
        return 'amdgpu'
      end
    end
  end
end

return M
