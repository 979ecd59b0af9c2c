-- `//` starts a comment in LLVM's dialect only; this form is one in CLRX's too.
vim.bo.commentstring = '/* %s */'
vim.bo.comments = 's1:/*,mb:*,ex:*/,://,:;'
vim.bo.include = [[^\s*\.include]]
vim.b.undo_ftplugin = 'setlocal commentstring< comments< include<'
