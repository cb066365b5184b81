; Saturating arithmetic and overflow bits.

; CHECK-LABEL: @add_by_wrapped_sum(
; CHECK-NEXT: @llvm.uadd.sat.i8
; CHECK-NEXT: ret
define i8 @add_by_wrapped_sum(i8 %x, i8 %y) {
  %s = add i8 %x, %y
  %c = icmp ult i8 %s, %x
  %r = select i1 %c, i8 -1, i8 %s
  ret i8 %r
}

; CHECK-LABEL: @add_with_the_wrong_limit(
; CHECK-NEXT: %s = add i8 %x, %y
; CHECK-NEXT: %c = icmp ult i8 %s, %x
; CHECK-NEXT: %r = select i1 %c, i8 -2, i8 %s
; CHECK-NEXT: ret i8 %r
define i8 @add_with_the_wrong_limit(i8 %x, i8 %y) {
  %s = add i8 %x, %y
  %c = icmp ult i8 %s, %x
  %r = select i1 %c, i8 -2, i8 %s
  ret i8 %r
}

; CHECK-LABEL: @add_constant(
; CHECK-NEXT: @llvm.uadd.sat.i8(i8 %x, i8 10)
; CHECK-NEXT: ret
define i8 @add_constant(i8 %x) {
  %s = add i8 %x, 10
  %c = icmp ugt i8 %x, -11
  %r = select i1 %c, i8 -1, i8 %s
  ret i8 %r
}

; CHECK-LABEL: @add_constant_with_late_test(
; CHECK-NEXT: %s = add i8 %x, 10
; CHECK-NEXT: %c = icmp ugt i8 %x, -10
; CHECK-NEXT: %r = select i1 %c, i8 -1, i8 %s
; CHECK-NEXT: ret i8 %r
define i8 @add_constant_with_late_test(i8 %x) {
  %s = add i8 %x, 10
  %c = icmp ugt i8 %x, -10
  %r = select i1 %c, i8 -1, i8 %s
  ret i8 %r
}

; CHECK-LABEL: @subtract_if_larger(
; CHECK-NEXT: @llvm.usub.sat.i32(i32 %x, i32 %y)
; CHECK-NEXT: ret
define i32 @subtract_if_larger(i32 %x, i32 %y) {
  %d = sub i32 %x, %y
  %c = icmp ugt i32 %x, %y
  %r = select i1 %c, i32 %d, i32 0
  ret i32 %r
}

; CHECK-LABEL: @subtract_from_maximum(
; CHECK-NEXT: @llvm.usub.sat.i32(i32 %x, i32 %y)
; CHECK-NEXT: ret
define i32 @subtract_from_maximum(i32 %x, i32 %y) {
  %m = call i32 @llvm.umax.i32(i32 %y, i32 %x)
  %r = sub i32 %m, %y
  ret i32 %r
}

; CHECK-LABEL: @clamped_wide_sum(
; CHECK-NEXT: @llvm.sadd.sat.i8
; CHECK-NEXT: ret
define i8 @clamped_wide_sum(i8 %x, i8 %y) {
  %a = sext i8 %x to i32
  %b = sext i8 %y to i32
  %s = add i32 %a, %b
  %l = call i32 @llvm.smax.i32(i32 %s, i32 -128)
  %h = call i32 @llvm.smin.i32(i32 %l, i32 127)
  %r = trunc i32 %h to i8
  ret i8 %r
}

; CHECK-LABEL: @constants_of_one_sign(
; CHECK-NEXT: @llvm.sadd.sat.i8(i8 %x, i8 39)
; CHECK-NEXT: ret
define i8 @constants_of_one_sign(i8 %x) {
  %a = call i8 @llvm.sadd.sat.i8(i8 %x, i8 9)
  %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 30)
  ret i8 %r
}

; CHECK-LABEL: @constants_of_both_signs(
; CHECK-NEXT: %a = call i8 @llvm.sadd.sat.i8(i8 %x, i8 9)
; CHECK-NEXT: %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 -30)
; CHECK-NEXT: ret i8 %r
define i8 @constants_of_both_signs(i8 %x) {
  %a = call i8 @llvm.sadd.sat.i8(i8 %x, i8 9)
  %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 -30)
  ret i8 %r
}

; CHECK-LABEL: @only_the_borrow(
; CHECK-NEXT: icmp {{ult i32 %x, %y|ugt i32 %y, %x}}
; CHECK-NEXT: ret
define i1 @only_the_borrow(i32 %x, i32 %y) {
  %p = call { i32, i1 } @llvm.usub.with.overflow.i32(i32 %x, i32 %y)
  %r = extractvalue { i32, i1 } %p, 1
  ret i1 %r
}

; CHECK-LABEL: @product_by_constant(
; CHECK-NEXT: icmp ugt i8 %x, 25
; CHECK-NEXT: ret
define i1 @product_by_constant(i8 %x) {
  %p = call { i8, i1 } @llvm.umul.with.overflow.i8(i8 %x, i8 10)
  %r = extractvalue { i8, i1 } %p, 1
  ret i1 %r
}

; CHECK-LABEL: @product_test_by_division(
; CHECK-NEXT: @llvm.umul.with.overflow.i32
; CHECK-NEXT: extractvalue
; CHECK-NEXT: ret
define i1 @product_test_by_division(i32 %x, i32 %y) {
  %m = mul i32 %x, %y
  %q = udiv i32 %m, %x
  %r = icmp ne i32 %q, %y
  ret i1 %r
}
