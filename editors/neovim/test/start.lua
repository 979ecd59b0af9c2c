-- The `init.lua` of the tests: the plugin with default settings, and the server that $GCNLS names.
local folder = vim.fs.dirname(vim.fs.abspath(debug.getinfo(1, 'S').source:sub(2)))
package.path = ('%s/?.lua;%s'):format(folder, package.path)
vim.opt.runtimepath:prepend(vim.fs.dirname(folder))
vim.cmd('filetype plugin indent on | syntax on | runtime plugin/gcnls.lua')
vim.lsp.config('gcnls', { cmd = { vim.env.GCNLS } })
vim.g.gcnls_test_start = folder .. '/start.lua'
