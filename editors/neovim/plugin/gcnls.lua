if vim.g.loaded_gcnls then
  return
end
vim.g.loaded_gcnls = true

vim.filetype.add({
  extension = { clrx = 'amdgpu', gcn = 'amdgpu' },
  -- Other assemblers use these endings too: a pattern that returns nil leaves the file to Neovim.
  pattern = {
    ['.*%.[sS]'] = require('gcnls.filetype').detect,
    ['.*%.asm'] = require('gcnls.filetype').detect,
    ['.*%.isa'] = require('gcnls.filetype').detect,
    ['.*%.inc'] = require('gcnls.filetype').detect,
  },
})

vim.api.nvim_create_user_command('Gcnls', function(call)
  require('gcnls.commands').run(call.fargs[1], call.fargs[2])
end, {
  nargs = '+',
  desc = 'Ask gcnls to act on this buffer',
  complete = function(lead, line)
    return require('gcnls.commands').complete(lead, line)
  end,
})

vim.lsp.enable('gcnls')
