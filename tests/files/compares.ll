; Compares of two values that vary.

; CHECK-LABEL: @negated(
; CHECK-NEXT: icmp {{uge i8 %x, %y|ule i8 %y, %x}}
; CHECK-NEXT: ret
define i1 @negated(i8 %x, i8 %y) {
  %c = icmp ult i8 %x, %y
  %r = xor i1 %c, true
  ret i1 %r
}

; CHECK-LABEL: @shared_addend(
; CHECK-NEXT: icmp slt i8 %x, %y
; CHECK-NEXT: ret
define i1 @shared_addend(i8 %x, i8 %y, i8 %z) {
  %a = add nsw i8 %x, %z
  %b = add nsw i8 %z, %y
  %r = icmp slt i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @shared_addend_that_may_wrap(
; CHECK-NEXT: %a = add i8 %x, %z
; CHECK-NEXT: %b = add nsw i8 %y, %z
; CHECK-NEXT: %r = icmp slt i8 %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @shared_addend_that_may_wrap(i8 %x, i8 %y, i8 %z) {
  %a = add i8 %x, %z
  %b = add nsw i8 %y, %z
  %r = icmp slt i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @shared_addend_with_the_other_flag(
; CHECK-NEXT: %a = add nuw i8 %x, %z
; CHECK-NEXT: %b = add nuw i8 %y, %z
; CHECK-NEXT: %r = icmp slt i8 %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @shared_addend_with_the_other_flag(i8 %x, i8 %y, i8 %z) {
  %a = add nuw i8 %x, %z
  %b = add nuw i8 %y, %z
  %r = icmp slt i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @negative_factor_swaps(
; CHECK-NEXT: icmp {{sgt i8 %x, %y|slt i8 %y, %x}}
; CHECK-NEXT: ret
define i1 @negative_factor_swaps(i8 %x, i8 %y) {
  %a = mul nsw i8 %x, -3
  %b = mul nsw i8 %y, -3
  %r = icmp slt i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @factor_that_may_be_zero(
; CHECK-NEXT: %a = mul nuw i8 %x, %z
; CHECK-NEXT: %b = mul nuw i8 %y, %z
; CHECK-NEXT: %r = icmp ult i8 %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @factor_that_may_be_zero(i8 %x, i8 %y, i8 %z) {
  %a = mul nuw i8 %x, %z
  %b = mul nuw i8 %y, %z
  %r = icmp ult i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @signed_order_of_zexts(
; CHECK-NEXT: icmp ult <2 x i8> %x, %y
; CHECK-NEXT: ret
define <2 x i1> @signed_order_of_zexts(<2 x i8> %x, <2 x i8> %y) {
  %a = zext <2 x i8> %x to <2 x i32>
  %b = zext <2 x i8> %y to <2 x i32>
  %r = icmp slt <2 x i32> %a, %b
  ret <2 x i1> %r
}

; CHECK-LABEL: @less_than_successor(
; CHECK-NEXT: icmp sle i8 %x, %y
; CHECK-NEXT: ret
define i1 @less_than_successor(i8 %x, i8 %y) {
  %a = add nsw i8 %y, 1
  %r = icmp slt i8 %x, %a
  ret i1 %r
}

; CHECK-LABEL: @subtraction_borrows(
; CHECK-NEXT: icmp {{ult i8 %x, %y|ugt i8 %y, %x}}
; CHECK-NEXT: ret
define i1 @subtraction_borrows(i8 %x, i8 %y) {
  %a = sub i8 %x, %y
  %r = icmp ugt i8 %a, %x
  ret i1 %r
}

; CHECK-LABEL: @quotient_is_zero(
; CHECK-NEXT: icmp ult i8 %x, %y
; CHECK-NEXT: ret
define i1 @quotient_is_zero(i8 %x, i8 %y) {
  %a = udiv i8 %x, %y
  %r = icmp eq i8 %a, 0
  ret i1 %r
}

; CHECK-LABEL: @less_or_equal(
; CHECK-NEXT: icmp sle i8 %x, %y
; CHECK-NEXT: ret
define i1 @less_or_equal(i8 %x, i8 %y) {
  %a = icmp slt i8 %x, %y
  %b = icmp eq i8 %y, %x
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @orders_of_two_kinds(
; CHECK-NEXT: %a = icmp slt i8 %x, %y
; CHECK-NEXT: %b = icmp ult i8 %y, %x
; CHECK-NEXT: %r = or i1 %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @orders_of_two_kinds(i8 %x, i8 %y) {
  %a = icmp slt i8 %x, %y
  %b = icmp ult i8 %y, %x
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @one_bit_at_most(
; CHECK-NEXT: @llvm.ctpop.i32(i32 %x)
; CHECK-NEXT: icmp {{.*}}ult i32 %{{.*}}, 2
; CHECK-NEXT: ret
define i1 @one_bit_at_most(i32 %x) {
  %a = add i32 %x, -1
  %b = and i32 %a, %x
  %r = icmp eq i32 %b, 0
  ret i1 %r
}
