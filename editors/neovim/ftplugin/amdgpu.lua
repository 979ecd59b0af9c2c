-- Until the server names the dialect, the form of comment that both have.
vim.bo.commentstring = '/* %s */'
vim.bo.comments = 's1:/*,mb:*,ex:*/'
vim.bo.include = [[^\s*\.include]]
vim.b.gcnls_dialect = nil
vim.b.undo_ftplugin = 'setlocal commentstring< comments< include<'
