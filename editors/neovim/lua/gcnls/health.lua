--- `:checkhealth gcnls`
local M = {}

function M.check()
  vim.health.start('gcnls')
  local command = vim.lsp.config.gcnls.cmd[1]
  if vim.fn.executable(command) == 0 then
    return vim.health.error(('`%s` was not found'):format(command), {
      'Run `cargo install --locked --path server` in the repository.',
      "Or name it: vim.lsp.config('gcnls', { cmd = { '/path/to/gcnls' } })",
    })
  end
  local version = vim.system({ command, '--version' }, { text = true }):wait()
  vim.health.ok(('%s at %s'):format(vim.trim(version.stdout), vim.fn.exepath(command)))
  for _, client in ipairs(vim.lsp.get_clients({ name = 'gcnls' })) do
    for buffer in pairs(client.attached_buffers) do
      vim.health.info(('%s: %s'):format(vim.fn.bufname(buffer), require('gcnls').statusline(buffer)))
    end
  end
end

return M
