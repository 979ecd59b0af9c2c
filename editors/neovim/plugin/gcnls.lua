if vim.g.loaded_gcnls then
  return
end
vim.g.loaded_gcnls = true

vim.filetype.add({ extension = { amdgcn = 'amdgpu', clrx = 'amdgpu', gcn = 'amdgpu', hsail = 'hsail' } })

local group = vim.api.nvim_create_augroup('gcnls', {})
vim.api.nvim_create_autocmd('BufReadPre', {
  group = group,
  callback = function(event)
    require('gcnls.filetype').before_read(event.buf)
  end,
})
vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
  group = group,
  -- It waits until Neovim has detected the file type and read the modelines.
  callback = vim.schedule_wrap(function(event)
    require('gcnls.filetype').consider(event.buf)
  end),
})
vim.api.nvim_create_autocmd('BufWritePost', {
  group = group,
  callback = function(event)
    require('gcnls.server').report_written(event.match)
  end,
})
vim.api.nvim_create_autocmd({ 'LspAttach', 'LspDetach' }, {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'gcnls' then
      local plugin = require('gcnls')
      local react = event.event == 'LspAttach' and plugin.on_attach or plugin.on_detach
      react(event.buf, client)
    end
  end,
})
vim.api.nvim_create_autocmd('BufReadCmd', {
  group = group,
  nested = true,
  pattern = { '*.co', '*.hsaco', '*.brig' },
  callback = function(event)
    require('gcnls.listings').read_binary(event.buf)
  end,
})

vim.api.nvim_create_user_command('Gcnls', function(call)
  local lines = call.range > 0 and { first = call.line1, last = call.line2 } or nil
  require('gcnls.commands').run(call.fargs[1], call.fargs[2], lines)
end, {
  nargs = '+',
  range = true,
  desc = 'Ask gcnls to act on this buffer',
  complete = function(lead, line)
    return require('gcnls.commands').complete(lead, line)
  end,
})

vim.lsp.enable('gcnls')
