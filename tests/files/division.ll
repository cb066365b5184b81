; Quotients and remainders.

; CHECK-LABEL: @by_power(
; CHECK-NEXT: lshr i32 %x, 3
; CHECK-NEXT: ret
define i32 @by_power(i32 %x) {
  %r = udiv i32 %x, 8
  ret i32 %r
}

; CHECK-LABEL: @signed_by_power(
; CHECK-NEXT: %r = sdiv i32 %x, 8
; CHECK-NEXT: ret i32 %r
define i32 @signed_by_power(i32 %x) {
  %r = sdiv i32 %x, 8
  ret i32 %r
}

; CHECK-LABEL: @exact_signed_by_power(
; CHECK-NEXT: ashr {{.*}}i32 %x, 3
; CHECK-NEXT: ret
define i32 @exact_signed_by_power(i32 %x) {
  %r = sdiv exact i32 %x, 8
  ret i32 %r
}

; CHECK-LABEL: @by_shifted_one(
; CHECK-NEXT: lshr i32 %x, %n
; CHECK-NEXT: ret
define i32 @by_shifted_one(i32 %x, i32 %n) {
  %p = shl i32 1, %n
  %r = udiv i32 %x, %p
  ret i32 %r
}

; CHECK-LABEL: @remainder_by_powers(
; CHECK-NEXT: and <2 x i8> %x, <i8 3, i8 63>
; CHECK-NEXT: ret
define <2 x i8> @remainder_by_powers(<2 x i8> %x) {
  %r = urem <2 x i8> %x, <i8 4, i8 64>
  ret <2 x i8> %r
}

; CHECK-LABEL: @product_undone(
; CHECK-NEXT: ret i8 %x
define i8 @product_undone(i8 %x, i8 %y) {
  %m = mul nsw i8 %x, %y
  %r = sdiv i8 %m, %y
  ret i8 %r
}

; CHECK-LABEL: @product_that_may_wrap(
; CHECK-NEXT: %m = mul i8 %x, %y
; CHECK-NEXT: %r = sdiv i8 %m, %y
; CHECK-NEXT: ret i8 %r
define i8 @product_that_may_wrap(i8 %x, i8 %y) {
  %m = mul i8 %x, %y
  %r = sdiv i8 %m, %y
  ret i8 %r
}

; CHECK-LABEL: @twice(
; CHECK-NEXT: udiv i16 %x, 60
; CHECK-NEXT: ret
define i16 @twice(i16 %x) {
  %a = udiv i16 %x, 10
  %r = udiv i16 %a, 6
  ret i16 %r
}

; CHECK-LABEL: @remainder_by_hand(
; CHECK-NEXT: srem i32 %x, %y
; CHECK-NEXT: ret
define i32 @remainder_by_hand(i32 %x, i32 %y) {
  %q = sdiv i32 %x, %y
  %m = mul i32 %y, %q
  %r = sub i32 %x, %m
  ret i32 %r
}

; CHECK-LABEL: @no_second_division(
; CHECK-NEXT: udiv i32 %x, %y
; CHECK-NEXT: store
; CHECK-NEXT: mul
; CHECK-NEXT: sub
; CHECK-NEXT: ret
define i32 @no_second_division(i32 %x, i32 %y, ptr %p) {
  %q = udiv i32 %x, %y
  store i32 %q, ptr %p
  %m = mul i32 %y, %q
  %r = sub i32 %x, %m
  ret i32 %r
}

; CHECK-LABEL: @narrowed(
; CHECK-NEXT: urem i8 %x, %y
; CHECK-NEXT: zext
; CHECK-NEXT: ret
define i32 @narrowed(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %r = urem i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @narrow_signed_division_could_trap(
; CHECK-NEXT: %a = sext i8 %x to i32
; CHECK-NEXT: %b = sext i8 %y to i32
; CHECK-NEXT: %r = sdiv i32 %a, %b
; CHECK-NEXT: ret i32 %r
define i32 @narrow_signed_division_could_trap(i8 %x, i8 %y) {
  %a = sext i8 %x to i32
  %b = sext i8 %y to i32
  %r = sdiv i32 %a, %b
  ret i32 %r
}
