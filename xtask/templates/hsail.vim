" Vim syntax file for HSAIL. `cargo xtask generate` writes it from xtask/templates/hsail.vim.

if exists('b:current_syntax')
  finish
endif

syntax case match

syntax match hsailKeyword "\<\%(@KEYWORDS@\)\>"
syntax match hsailType "\<\%(@TYPES@\)\>"
syntax match hsailStorage "\<\%(@SEGMENTS@\)_\%(@TYPES@\)\>"
syntax match hsailInstruction "\<\%(@OPCODES@\)\%(_\|\>\)\@=" nextgroup=hsailModifiers
syntax match hsailModifiers "\%(_\%(\%(align\|equiv\|width\)(\w*)\|[a-z0-9]*\)\)\+" contained
syntax match hsailNumber "\<\d\%([eEpP][-+]\d\|[0-9A-Za-z.]\)*"
syntax match hsailConstant "\<\%(@CONSTANTS@\)\>"
syntax match hsailConstant "\$\%(@HEADER_WORDS@\)\>"
syntax match hsailRegister "\$[csdq]\d\+\>"
syntax match hsailGlobal "&\h[0-9A-Za-z_.]*"
syntax match hsailLocal "%\h[0-9A-Za-z_.]*"
syntax match hsailLabel "@\h[0-9A-Za-z_.]*"
syntax region hsailString start=+"+ skip=+\\.+ end=+"\|$+
syntax match hsailComment "//.*" contains=@Spell
syntax region hsailComment start="/\*" end="\*/" contains=@Spell

syntax sync ccomment hsailComment minlines=200

highlight default link hsailKeyword Keyword
highlight default link hsailType Type
highlight default link hsailStorage Type
highlight default link hsailInstruction Statement
highlight default link hsailModifiers Type
highlight default link hsailNumber Number
highlight default link hsailConstant Constant
highlight default link hsailRegister Special
highlight default link hsailGlobal Function
highlight default link hsailLocal Identifier
highlight default link hsailLabel Label
highlight default link hsailString String
highlight default link hsailComment Comment

let b:current_syntax = 'hsail'
