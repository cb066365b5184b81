; Extensions and truncations.

; CHECK-LABEL: @there_and_partly_back(
; CHECK-NEXT: sext i8 %x to i16
; CHECK-NEXT: ret
define i16 @there_and_partly_back(i8 %x) {
  %a = sext i8 %x to i64
  %r = trunc i64 %a to i16
  ret i16 %r
}

; CHECK-LABEL: @zext_of_trunc(
; CHECK-NEXT: and i32 %x, 255
; CHECK-NEXT: ret
define i32 @zext_of_trunc(i32 %x) {
  %a = trunc i32 %x to i8
  %r = zext i8 %a to i32
  ret i32 %r
}

; CHECK-LABEL: @sext_of_trunc(
; CHECK-NEXT: %a = trunc i32 %x to i8
; CHECK-NEXT: %r = sext i8 %a to i32
; CHECK-NEXT: ret i32 %r
define i32 @sext_of_trunc(i32 %x) {
  %a = trunc i32 %x to i8
  %r = sext i8 %a to i32
  ret i32 %r
}

; CHECK-LABEL: @sext_of_lossless_trunc(
; CHECK-NEXT: ret i32 %x
define i32 @sext_of_lossless_trunc(i32 %x) {
  %a = trunc nsw i32 %x to i8
  %r = sext i8 %a to i32
  ret i32 %r
}

; CHECK-LABEL: @out_of_xor(
; CHECK-NEXT: xor <2 x i8> {{%x, %y|%y, %x}}
; CHECK-NEXT: sext
; CHECK-NEXT: ret
define <2 x i32> @out_of_xor(<2 x i8> %x, <2 x i8> %y) {
  %a = sext <2 x i8> %x to <2 x i32>
  %b = sext <2 x i8> %y to <2 x i32>
  %r = xor <2 x i32> %a, %b
  ret <2 x i32> %r
}

; CHECK-LABEL: @sum_that_needs_the_width(
; CHECK-NEXT: zext
; CHECK-NEXT: zext
; CHECK-NEXT: add {{.*}}i32
; CHECK-NEXT: ret
define i32 @sum_that_needs_the_width(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %r = add i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @expression_narrowed(
; CHECK-NEXT: mul i8 {{%x, %y|%y, %x}}
; CHECK-NEXT: xor i8 {{.*}}, 5
; CHECK-NEXT: ret
define i8 @expression_narrowed(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = sext i8 %y to i32
  %m = mul i32 %a, %b
  %s = xor i32 %m, 5
  %r = trunc i32 %s to i8
  ret i8 %r
}

; CHECK-LABEL: @extended_in_place(
; CHECK-NEXT: sext i8 %x to i32
; CHECK-NEXT: ret
define i32 @extended_in_place(i8 %x) {
  %a = zext i8 %x to i32
  %s = shl i32 %a, 24
  %r = ashr i32 %s, 24
  ret i32 %r
}

; CHECK-LABEL: @low_bit_test(
; CHECK-NEXT: trunc i16 %x to i1
; CHECK-NEXT: ret
define i1 @low_bit_test(i16 %x) {
  %a = and i16 %x, 1
  %r = icmp ne i16 %a, 0
  ret i1 %r
}

; CHECK-LABEL: @sign_test_as_shift(
; CHECK-NEXT: lshr i32 %x, 31
; CHECK-NEXT: ret
define i32 @sign_test_as_shift(i32 %x) {
  %c = icmp slt i32 %x, 0
  %r = zext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: @bit_test_as_shift(
; CHECK-NEXT: {{lshr|and}} i32 %x
; CHECK-NEXT: {{lshr|and}} {{.*}}i32
; CHECK-NEXT: ret
define i32 @bit_test_as_shift(i32 %x) {
  %a = and i32 %x, 16
  %c = icmp ne i32 %a, 0
  %r = zext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: @two_bits_tested(
; CHECK-NEXT: %a = and i32 %x, 20
; CHECK-NEXT: %c = icmp ne i32 %a, 0
; CHECK-NEXT: %r = zext i1 %c to i64
; CHECK-NEXT: ret i64 %r
define i64 @two_bits_tested(i32 %x) {
  %a = and i32 %x, 20
  %c = icmp ne i32 %a, 0
  %r = zext i1 %c to i64
  ret i64 %r
}
