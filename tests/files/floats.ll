; Float folds, and the functions and flags that forbid them.

; CHECK-LABEL: @adds_negative_zero(
; CHECK-NEXT: ret float %x
define float @adds_negative_zero(float %x) {
  %r = fadd float %x, -0.0
  ret float %r
}

; CHECK-LABEL: @constants_round_to_even(
; CHECK-NEXT: ret half 0xH6800
define half @constants_round_to_even() {
  %r = fadd half 2048.0, 1.0
  ret half %r
}

; CHECK-LABEL: @bfloat_is_not_half(
; CHECK-NEXT: ret bfloat 0xR4380
define bfloat @bfloat_is_not_half() {
  %r = fadd bfloat 256.0, 1.0
  ret bfloat %r
}

; CHECK-LABEL: @signs_cancel_in_each_lane(
; CHECK-NEXT: fmul <2 x double> %{{[xy]}}, %{{[xy]}}
; CHECK-NEXT: ret
define <2 x double> @signs_cancel_in_each_lane(<2 x double> %x, <2 x double> %y) {
  %a = fneg <2 x double> %x
  %b = fneg <2 x double> %y
  %r = fmul <2 x double> %a, %b
  ret <2 x double> %r
}

; CHECK-LABEL: @range_of_a_converted_byte(
; CHECK-NEXT: ret i1 true
define i1 @range_of_a_converted_byte(i8 %n) {
  %f = uitofp i8 %n to float
  %r = fcmp olt float %f, 256.0
  ret i1 %r
}

; CHECK-LABEL: @class_from_an_attribute(
; CHECK-NEXT: ret i1 false
define i1 @class_from_an_attribute(float nofpclass(nan) %x) {
  %r = fcmp uno float %x, 0.0
  ret i1 %r
}

; CHECK-LABEL: @one_compare_proves_another(
; CHECK-NEXT: fcmp ogt float %x, 2.0
; CHECK-NEXT: ret
define i1 @one_compare_proves_another(float noundef %x) {
  %a = fcmp ogt float %x, 2.0
  %b = fcmp ogt float %x, 1.0
  %r = and i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @sign_from_a_branch(
; CHECK: then:
; CHECK-NEXT: ret float %x
define float @sign_from_a_branch(float noundef %x) {
entry:
  %c = fcmp ogt float %x, 0.0
  br i1 %c, label %then, label %else
then:
  %r = call float @llvm.fabs.f32(float %x)
  ret float %r
else:
  ret float 0.0
}

; CHECK-LABEL: @sign_bit_of_a_magnitude(
; CHECK-NEXT: ret i1 false
define i1 @sign_bit_of_a_magnitude(float %x) {
  %m = call float @llvm.fabs.f32(float %x)
  %b = bitcast float %m to i32
  %r = icmp slt i32 %b, 0
  ret i1 %r
}

; CHECK-LABEL: @reassoc_is_kept_and_not_used(
; CHECK-NEXT: %a = fadd reassoc nsz float %x, 1.0
; CHECK-NEXT: %r = fadd reassoc nsz float %a, 1.0
define float @reassoc_is_kept_and_not_used(float %x) {
  %a = fadd reassoc nsz float %x, 1.0
  %r = fadd reassoc nsz float %a, 1.0
  ret float %r
}

; CHECK-LABEL: @strict(
; CHECK-NEXT: %r = fmul float %x, 1.0
define float @strict(float %x) strictfp {
  %r = fmul float %x, 1.0
  ret float %r
}

; CHECK-LABEL: @flushes_subnormals(
; CHECK-NEXT: %r = fcmp oeq
define i1 @flushes_subnormals() "denormal-fp-math"="preserve-sign,preserve-sign" {
  %r = fcmp oeq float 0x36A0000000000000, 0.0
  ret i1 %r
}

; CHECK-LABEL: @flushes_only_floats(
; CHECK-NEXT: %r = fmul float %x, 1.0
define float @flushes_only_floats(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = fmul float %x, 1.0
  ret float %r
}
