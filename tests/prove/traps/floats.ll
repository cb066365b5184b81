; Mistakes that floats invite. Each @bad_ function is a wrong result for its @src_ function.
declare void @use(half)

; Adding +0 turns -0 into +0.
define half @src_adding_zero(half noundef %x) {
  %r = fadd half %x, 0.0
  ret half %r
}
define half @bad_adding_zero(half noundef %x) {
  ret half %x
}

; Adding -0 may become a copy, but not the reverse: the sum chooses its NaN.
define half @src_arithmetic_is_no_copy(half noundef %x) {
  ret half %x
}
define half @bad_arithmetic_is_no_copy(half noundef %x) {
  %r = fadd half %x, -0.0
  ret half %r
}

; A negation keeps the payload of a NaN, and a subtraction need not.
define half @src_negation_keeps_bits(half noundef %x) {
  %r = fneg half %x
  ret half %r
}
define half @bad_negation_keeps_bits(half noundef %x) {
  %r = fsub half -0.0, %x
  ret half %r
}

; Two users of one sum see the same NaN. Two sums may choose differently.
define i1 @src_one_choice_of_nan(half noundef %x, half noundef %y) {
  %s = fadd half %x, %y
  %a = bitcast half %s to i16
  %r = icmp eq i16 %a, %a
  ret i1 %r
}
define i1 @bad_one_choice_of_nan(half noundef %x, half noundef %y) {
  %s = fadd half %x, %y
  %t = fadd half %x, %y
  %a = bitcast half %s to i16
  %b = bitcast half %t to i16
  %r = icmp eq i16 %a, %b
  ret i1 %r
}

; A square is never below zero, but its NaN may have either sign.
define half @src_sign_of_a_square(half noundef %x) {
  %s = fmul half %x, %x
  %r = call half @llvm.fabs.f16(half %s)
  ret half %r
}
define half @bad_sign_of_a_square(half noundef %x) {
  %s = fmul half %x, %x
  ret half %s
}

; An infinity less itself is a NaN.
define half @src_difference_with_itself(half noundef %x) {
  %r = fsub half %x, %x
  ret half %r
}
define half @bad_difference_with_itself(half noundef %x) {
  ret half 0.0
}

; Sharing one sum needs the one without `nnan`.
define half @src_nnan_leaks_to_twin(half noundef %x, half noundef %y) {
  %a = fadd nnan half %x, %y
  call void @use(half %a)
  %b = fadd half %x, %y
  ret half %b
}
define half @bad_nnan_leaks_to_twin(half noundef %x, half noundef %y) {
  %a = fadd nnan half %x, %y
  call void @use(half %a)
  ret half %a
}

; `nsz` frees the sign for its own instruction, not for its operand's other users.
define half @src_nsz_is_local(half noundef %x, ptr noundef %p) {
  %a = fadd half %x, 0.0
  %b = fneg nsz half %a
  store half %b, ptr %p
  ret half %a
}
define half @bad_nsz_is_local(half noundef %x, ptr noundef %p) {
  %b = fneg nsz half %x
  store half %b, ptr %p
  ret half %x
}

; The two zeros compare equal.
define half @src_equal_is_not_identical(half noundef %x) {
  %c = fcmp oeq half %x, 0.0
  %r = select i1 %c, half 0.0, half %x
  ret half %r
}
define half @bad_equal_is_not_identical(half noundef %x) {
  ret half %x
}

; Both compares are false for a NaN.
define i1 @src_not_less_is_not_at_least(half noundef %x) {
  %c = fcmp olt half %x, 1.0
  %r = xor i1 %c, true
  ret i1 %r
}
define i1 @bad_not_less_is_not_at_least(half noundef %x) {
  %r = fcmp oge half %x, 1.0
  ret i1 %r
}

; Neither -0 nor a NaN is below zero.
define i1 @src_sign_is_not_order(half noundef %x) {
  %b = bitcast half %x to i16
  %r = icmp slt i16 %b, 0
  ret i1 %r
}
define i1 @bad_sign_is_not_order(half noundef %x) {
  %r = fcmp olt half %x, 0.0
  ret i1 %r
}

; A half has eleven digits.
define i16 @src_rounded_integer(i16 noundef %n) {
  %m = and i16 %n, 4095
  %f = uitofp i16 %m to half
  %r = fptoui half %f to i16
  ret i16 %r
}
define i16 @bad_rounded_integer(i16 noundef %n) {
  %m = and i16 %n, 4095
  ret i16 %m
}

; A large integer converts to an infinity.
define i1 @src_converted_to_infinity(i32 noundef %n) {
  %f = uitofp i32 %n to half
  %r = fcmp oeq half %f, 0xH7C00
  ret i1 %r
}
define i1 @bad_converted_to_infinity(i32 noundef %n) {
  ret i1 false
}

; Each addition rounds.
define half @src_association(half noundef %x) {
  %a = fadd half %x, 1.0
  %r = fadd half %a, 1.0
  ret half %r
}
define half @bad_association(half noundef %x) {
  %r = fadd half %x, 2.0
  ret half %r
}

; What holds of one lane of a vector need not hold of the lane that a shuffle puts there.
define <2 x i8> @src_lanes_of_a_fact(<2 x i8> noundef %v) {
  %m = and <2 x i8> %v, <i8 15, i8 -1>
  %s = shufflevector <2 x i8> %m, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = and <2 x i8> %s, <i8 15, i8 -1>
  ret <2 x i8> %r
}
define <2 x i8> @bad_lanes_of_a_fact(<2 x i8> noundef %v) {
  %m = and <2 x i8> %v, <i8 15, i8 -1>
  %s = shufflevector <2 x i8> %m, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  ret <2 x i8> %s
}
