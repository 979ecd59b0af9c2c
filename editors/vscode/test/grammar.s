// SYNTAX TEST "source.amdgpu"
    again: v_add_f32_e64 v[sum+1], vcc_lo, 0.5 ; why
//  ^^^^^ entity.name.label.amdgpu
//         ^^^^^^^^^^^^^ support.function.instruction.amdgpu
//                       ^ variable.language.register.amdgpu
//                         ^^^ - variable.language.register.amdgpu
//                                 ^^^^^^ variable.language.register.amdgpu
//                                         ^^^ constant.numeric.amdgpu
//                                             ^^^^^ comment.line.amdgpu
    .regvar queue_ptr:s:2 = queue_ptr
//          ^^^^^^^^^ - variable.language.register.amdgpu
//                          ^^^^^^^^^ variable.language.register.amdgpu
    .autowait off
//            ^^^ keyword.control.amdgpu
    .macro STEP by
//  ^^^^^^ keyword.control.amdgpu
//         ^^^^ entity.name.function.macro.amdgpu
    s_made_up \by
//  ^^^^^^^^^ - support.function.instruction.amdgpu
//            ^^^ variable.parameter.amdgpu
    .amdgpu_metadata
    - .name: v0
//    ^^^^^ entity.name.tag.yaml
//           ^^ - variable.language.register.amdgpu
    .end_amdgpu_metadata
//  ^^^^^^^^^^^^^^^^^^^^ keyword.other.directive.amdgpu
