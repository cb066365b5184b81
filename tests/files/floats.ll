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

; The sum of a NaN may be another NaN, so it cannot stand for the constant.
; CHECK-LABEL: @nan_arm_is_no_sum(
; CHECK: phi half [ %sum, %then ], [ 0xH7E00, %entry ]
define half @nan_arm_is_no_sum(half %x, i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %join
then:
  %sum = fadd half %x, 2.0
  store volatile i8 0, ptr %p
  br label %join
join:
  %plain = phi half [ %x, %then ], [ 0xH7E00, %entry ]
  %r = phi half [ %sum, %then ], [ 0xH7E00, %entry ]
  store half %plain, ptr %p
  ret half %r
}

; The negation is not poison for a NaN, so a phi that it reads must lose its flag.
; CHECK-LABEL: @flagged_sibling(
; CHECK-NOT: phi nnan
; CHECK: ret half
define half @flagged_sibling(half %x, half %y, i1 %c, ptr %p) {
entry:
  %minus_y = fneg half %y
  br i1 %c, label %then, label %join
then:
  %minus_x = fneg half %x
  store volatile i8 0, ptr %p
  br label %join
join:
  %promised = phi nnan half [ %y, %entry ], [ %x, %then ]
  %r = phi half [ %minus_x, %then ], [ %minus_y, %entry ]
  store half %promised, ptr %p
  ret half %r
}

; Two sums could be different NaNs, and the result has one twice.
; CHECK-LABEL: @one_sum_in_two_lanes(
; CHECK: fadd
; CHECK-NEXT: shufflevector
define <2 x half> @one_sum_in_two_lanes(<2 x half> noundef %x) {
  %swapped = shufflevector <2 x half> %x, <2 x half> poison, <2 x i32> <i32 1, i32 0>
  %sum = fadd <2 x half> %swapped, <half 1.0, half 2.0>
  %r = shufflevector <2 x half> %sum, <2 x half> poison, <2 x i32> zeroinitializer
  ret <2 x half> %r
}

; The float nearest to 0.1 is above it.
; CHECK-LABEL: @float_against_a_double(
; CHECK-NEXT: fcmp oge float %x, 0x3FB99999A0000000
define i1 @float_against_a_double(float %x) {
  %wide = fpext float %x to double
  %r = fcmp ogt double %wide, 0.1
  ret i1 %r
}

; CHECK-LABEL: @signed_saturation(
; CHECK-NEXT: call i8 @llvm.fptosi.sat.i8.f32(float %x)
; CHECK-NEXT: ret
define i8 @signed_saturation(float noundef %x) {
  %plain = fptosi float %x to i8
  %is_low = fcmp ole float %x, -128.0
  %raised = select i1 %is_low, i8 -128, i8 %plain
  %is_high = fcmp oge float %x, 127.0
  %clamped = select i1 %is_high, i8 127, i8 %raised
  %is_nan = fcmp uno float %x, 0.0
  %r = select i1 %is_nan, i8 0, i8 %clamped
  ret i8 %r
}
