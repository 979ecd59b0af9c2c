" Vim syntax file for HSAIL. `cargo xtask generate` writes it from xtask/templates/hsail.vim.

if exists('b:current_syntax')
  finish
endif

syntax case match

syntax match hsailKeyword "\<\%(module\|extension\|decl\|prog\|kernel\|function\|indirect\|signature\|pragma\|loc\|fbarrier\|alloc\|align\|const\|enablebreakexceptions\|enabledetectexceptions\|maxdynamicgroupsize\|maxflatgridsize\|maxflatworkgroupsize\|requireddim\|requiredgridsize\|requiredworkgroupsize\|requirenopartialworkgroups\)\>"
syntax match hsailType "\<\%(u8\|u16\|u32\|u64\|s8\|s16\|s32\|s64\|f16\|f32\|f64\|b1\|b8\|b16\|b32\|b64\|b128\|samp\|roimg\|woimg\|rwimg\|sig32\|sig64\|u8x4\|u16x2\|s8x4\|s16x2\|f16x2\|u8x8\|u16x4\|u32x2\|s8x8\|s16x4\|s32x2\|f16x4\|f32x2\|u8x16\|u16x8\|u32x4\|u64x2\|s8x16\|s16x8\|s32x4\|s64x2\|f16x8\|f32x4\|f64x2\)\>"
syntax match hsailStorage "\<\%(flat\|global\|readonly\|kernarg\|group\|private\|spill\|arg\|region\)_\%(u8\|u16\|u32\|u64\|s8\|s16\|s32\|s64\|f16\|f32\|f64\|b1\|b8\|b16\|b32\|b64\|b128\|samp\|roimg\|woimg\|rwimg\|sig32\|sig64\|u8x4\|u16x2\|s8x4\|s16x2\|f16x2\|u8x8\|u16x4\|u32x2\|s8x8\|s16x4\|s32x2\|f16x4\|f32x2\|u8x16\|u16x8\|u32x4\|u64x2\|s8x16\|s16x8\|s32x4\|s64x2\|f16x8\|f32x4\|f64x2\)\>"
syntax match hsailInstruction "\<\%(add\|sub\|mul\|mulhi\|div\|rem\|carry\|borrow\|max\|min\|abs\|neg\|copysign\|fract\|sqrt\|ceil\|floor\|rint\|trunc\|mad\|fma\|mul24\|mul24hi\|mad24\|mad24hi\|ncos\|nsin\|nexp2\|nlog2\|nrcp\|nrsqrt\|nsqrt\|nfma\|class\|shl\|shr\|and\|or\|xor\|not\|popcount\|bitextract\|bitinsert\|bitmask\|bitrev\|bitselect\|firstbit\|lastbit\|bitalign\|bytealign\|mov\|cmov\|combine\|expand\|shuffle\|unpackhi\|unpacklo\|pack\|unpack\|packcvt\|unpackcvt\|lerp\|sad\|sadhi\|cmp\|cvt\|lda\|nullptr\|segmentp\|ftos\|stof\|kernargbaseptr\|alloca\|ld\|st\|atomic\|atomicnoret\|signal\|signalnoret\|memfence\|addqueuewriteindex\|casqueuewriteindex\|ldqueuereadindex\|ldqueuewriteindex\|stqueuereadindex\|stqueuewriteindex\|br\|cbr\|sbr\|call\|scall\|icall\|ret\|nop\|barrier\|wavebarrier\|initfbar\|releasefbar\|joinfbar\|leavefbar\|arrivefbar\|waitfbar\|ldf\|activelanecount\|activelaneid\|activelanemask\|activelanepermute\|currentworkgroupsize\|gridgroups\|workgroupid\|workgroupsize\|workitemid\|gridsize\|workitemabsid\|workitemflatabsid\|currentworkitemflatid\|workitemflatid\|dim\|cuid\|maxcuid\|waveid\|maxwaveid\|laneid\|groupbaseptr\|getdetectexcept\|clock\|packetid\|packetcompletionsig\|cleardetectexcept\|setdetectexcept\|debugtrap\|rdimage\|ldimage\|stimage\|imagefence\|queryimage\|querysampler\|amd_gcn_madu\|amd_gcn_mads\|amd_gcn_max3\|amd_gcn_min3\|amd_gcn_med3\|amd_gcn_max\|amd_gcn_min\|amd_gcn_fldexp\|amd_gcn_frexp_exp\|amd_gcn_frexp_mant\|amd_gcn_trig_preop\|amd_gcn_divrelaxed\|amd_gcn_divrelaxednarrow\|amd_gcn_bfm\|amd_gcn_msad\|amd_gcn_sadw\|amd_gcn_sadd\|amd_gcn_qsad\|amd_gcn_mqsad\|amd_gcn_mqsad4\|amd_gcn_b4xchg\|amd_gcn_b32xchg\|amd_gcn_sleep\|amd_gcn_priority\|amd_gcn_region_alloc\|amd_gcn_ld\|amd_gcn_st\|amd_gcn_atomic\|amd_gcn_atomicNoRet\|amd_gcn_atomic_consume\|amd_gcn_atomic_append\|amd_mipmap_rdimagelod\|amd_mipmap_rdimagegrad\|amd_mipmap_ldimagemip\|amd_mipmap_stimagemip\|amd_mipmap_queryimage\)\%(_\|\>\)\@=" nextgroup=hsailModifiers
syntax match hsailModifiers "\%(_\%(\%(align\|equiv\|width\)(\w*)\|[a-z0-9]*\)\)\+" contained
syntax match hsailNumber "\<\d\%([eEpP][-+]\d\|[0-9A-Za-z.]\)*"
syntax match hsailConstant "\<\%(1d\|2d\|3d\|1da\|2da\|1db\|2ddepth\|2dadepth\|a\|r\|rx\|rg\|rgx\|ra\|rgb\|rgbx\|rgba\|bgra\|argb\|abgr\|srgb\|srgbx\|srgba\|sbgra\|intensity\|luminance\|depth\|depth_stencil\|snorm_int8\|snorm_int16\|unorm_int8\|unorm_int16\|unorm_int24\|unorm_short_555\|unorm_short_565\|unorm_int_101010\|signed_int8\|signed_int16\|signed_int32\|unsigned_int8\|unsigned_int16\|unsigned_int32\|half_float\|float\|undefined\|clamp_to_edge\|clamp_to_border\|repeat\|mirrored_repeat\|unnormalized\|normalized\|nearest\|linear\|WAVESIZE\)\>"
syntax match hsailConstant "\$\%(base\|full\|small\|large\|default\|near\|zero\)\>"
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
