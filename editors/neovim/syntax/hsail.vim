" The grammar is generated beside the other editors' grammars.
execute 'source' fnameescape(resolve(expand('<sfile>:p:h')) .. '/../../../syntaxes/hsail.vim')
