; Tests of a value against constants.

; CHECK-LABEL: @through_a_shift(
; CHECK-NEXT: icmp ugt i8 %x, 39
; CHECK-NEXT: ret
define i1 @through_a_shift(i8 %x) {
  %a = lshr i8 %x, 2
  %r = icmp ugt i8 %a, 9
  ret i1 %r
}

; CHECK-LABEL: @through_a_signed_division(
; CHECK-NEXT: icmp slt i8 %x, -29
; CHECK-NEXT: ret
define i1 @through_a_signed_division(i8 %x) {
  %a = sdiv i8 %x, 10
  %r = icmp slt i8 %a, -2
  ret i1 %r
}

; CHECK-LABEL: @through_a_product(
; CHECK-NEXT: icmp {{.*}}ult i8 %x, 5
; CHECK-NEXT: ret
define i1 @through_a_product(i8 %x) {
  %a = mul nuw i8 %x, 7
  %r = icmp ult i8 %a, 30
  ret i1 %r
}

; CHECK-LABEL: @product_that_may_wrap(
; CHECK-NEXT: %a = mul i8 %x, 7
; CHECK-NEXT: %r = icmp ult i8 %a, 30
; CHECK-NEXT: ret i1 %r
define i1 @product_that_may_wrap(i8 %x) {
  %a = mul i8 %x, 7
  %r = icmp ult i8 %a, 30
  ret i1 %r
}

; CHECK-LABEL: @through_a_count(
; CHECK-NEXT: icmp ult i32 %x, 256
; CHECK-NEXT: ret
define i1 @through_a_count(i32 %x) {
  %a = call i32 @llvm.ctlz.i32(i32 %x, i1 false)
  %r = icmp ugt i32 %a, 23
  ret i1 %r
}

; CHECK-LABEL: @lanes_that_differ(
; CHECK-NEXT: icmp ult <2 x i8> %x, <i8 10, i8 40>
; CHECK-NEXT: ret
define <2 x i1> @lanes_that_differ(<2 x i8> %x) {
  %a = lshr <2 x i8> %x, <i8 1, i8 3>
  %r = icmp ult <2 x i8> %a, splat (i8 5)
  ret <2 x i1> %r
}

; CHECK-LABEL: @two_bounds(
; CHECK-NEXT: add i8 %x, -10
; CHECK-NEXT: icmp ult i8 %{{.*}}, 10
; CHECK-NEXT: ret
define i1 @two_bounds(i8 %x) {
  %a = icmp sgt i8 %x, 9
  %b = icmp slt i8 %x, 20
  %r = and i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @neighbours(
; CHECK-NEXT: icmp ult i8 %x, 8
; CHECK-NEXT: ret
define i1 @neighbours(i8 %x) {
  %a = icmp ult i8 %x, 7
  %b = icmp eq i8 %x, 7
  %r = select i1 %a, i1 true, i1 %b
  ret i1 %r
}

; CHECK-LABEL: @ranges_with_a_gap(
; CHECK-NEXT: %a = icmp eq i8 %x, 20
; CHECK-NEXT: %b = icmp eq i8 %x, 27
; CHECK-NEXT: %r = or i1 %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @ranges_with_a_gap(i8 %x) {
  %a = icmp eq i8 %x, 20
  %b = icmp eq i8 %x, 27
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @one_bit_apart(
; CHECK-NEXT: and i8 %x, -33
; CHECK-NEXT: icmp eq i8 %{{.*}}, 65
; CHECK-NEXT: ret
define i1 @one_bit_apart(i8 %x) {
  %a = icmp eq i8 %x, 65
  %b = icmp eq i8 %x, 97
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @two_flags(
; CHECK-NEXT: and i8 %x, 20
; CHECK-NEXT: icmp eq i8 %{{.*}}, 4
; CHECK-NEXT: ret
define i1 @two_flags(i8 %x) {
  %m = and i8 %x, 4
  %n = and i8 %x, 16
  %a = icmp ne i8 %m, 0
  %b = icmp eq i8 %n, 0
  %r = and i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @either_is_negative(
; CHECK-NEXT: or i8
; CHECK-NEXT: icmp slt i8 %{{.*}}, 0
; CHECK-NEXT: ret
define i1 @either_is_negative(i8 %x, i8 %y) {
  %a = icmp slt i8 %x, 0
  %b = icmp slt i8 %y, 0
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @second_may_be_poison(
; CHECK-NEXT: %a = icmp slt i8 %x, 0
; CHECK-NEXT: %b = icmp slt i8 %y, 0
; CHECK-NEXT: %r = select i1 %a, i1 true, i1 %b
; CHECK-NEXT: ret i1 %r
define i1 @second_may_be_poison(i8 %x, i8 %y) {
  %a = icmp slt i8 %x, 0
  %b = icmp slt i8 %y, 0
  %r = select i1 %a, i1 true, i1 %b
  ret i1 %r
}
