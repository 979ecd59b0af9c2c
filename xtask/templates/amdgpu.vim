" @TITLE@. `cargo xtask generate` writes this from xtask/templates/amdgpu.vim.
if exists('b:current_syntax')
  finish
endif

syntax case ignore
syntax iskeyword @,48-57,_,.,$
syntax sync minlines=500

syntax match amdgpuDirective /@START@\s*\zs\.\k\+/
syntax match amdgpuControl /@START@\s*\zs\.\%(if\w*\|else\w*\|endif\|macro\|endm\|endmacro\|exitm\|rept\|irpc\=\|for\|while\|endr\|include\)\>/
syntax match amdgpuLabel /@START@\s*\zs\%(\k\|\\[@()]*\)\+\ze:/
syntax match amdgpuNumber /\<\%(0x\x\+\|0b[01]\+\|\d\+[bf]\|\d\+\%(\.\d*\)\=\%(e[-+]\=\d\+\)\=\)\>/
syntax match amdgpuNumber /'\%(\\.\|[^\\]\)'/
syntax match amdgpuRegister /\<\%([sva]\|acc\|ttmp\)\%(\d\+\%(\.[lh]\)\=\>\|\ze\[\)/
syntax match amdgpuRegister /\%(:\s*[sv]\%(\s*:\s*\w\+\)\=\s*=\s*\)\@80<=\%(@LAUNCH_VALUES@\)\>/
syntax match amdgpuControl /\%(\.autowait\s\+\)\@40<=\%(on\|off\)\>/
syntax match amdgpuParameter /\\\%(\w\+\|@\|()\)/
syntax match amdgpuInstruction /\<v_\w\+_\%(e32\|e64\|dpp\|sdwa\)\>/
syntax region amdgpuString start=/"/ skip=/\\./ end=/"/ oneline contains=amdgpuParameter
syntax region amdgpuComment start=+/\*+ end=+\*/+ contains=@Spell
syntax match amdgpuComment +\%(@COMMENT@\).*+ contains=@Spell

syntax region amdgpuMetadata matchgroup=amdgpuDirective
      \ start=/^\s*\.\%(amdgpu\|amd_amdgpu_hsa\)_metadata\>/ end=/^\s*\.end_\w\+_metadata\>/
      \ contains=amdgpuMetadataKey,amdgpuNumber,amdgpuString,amdgpuComment,amdgpuParameter
syntax match amdgpuMetadataKey /\k\+\ze:\%(\s\|$\)/ contained

@REGISTERS@

@INSTRUCTIONS@

highlight default link amdgpuComment Comment
highlight default link amdgpuControl Conditional
highlight default link amdgpuDirective PreProc
highlight default link amdgpuInstruction Function
highlight default link amdgpuLabel Label
highlight default link amdgpuMetadataKey Identifier
highlight default link amdgpuNumber Number
highlight default link amdgpuParameter Special
highlight default link amdgpuRegister Type
highlight default link amdgpuString String

let b:current_syntax = '@NAME@'
