; And, or and xor.

; CHECK-LABEL: @idle_mask(
; CHECK-NEXT: lshr i8 %x, 4
; CHECK-NEXT: ret
define i8 @idle_mask(i8 %x) {
  %s = lshr i8 %x, 4
  %r = and i8 %s, 15
  ret i8 %r
}

; CHECK-LABEL: @needed_mask(
; CHECK-NEXT: %s = lshr i8 %x, 4
; CHECK-NEXT: %r = and i8 %s, 7
; CHECK-NEXT: ret i8 %r
define i8 @needed_mask(i8 %x) {
  %s = lshr i8 %x, 4
  %r = and i8 %s, 7
  ret i8 %r
}

; CHECK-LABEL: @masks_joined(
; CHECK-NEXT: and i16 %x, 780
; CHECK-NEXT: ret
define i16 @masks_joined(i16 %x) {
  %a = and i16 %x, 12
  %b = and i16 %x, 768
  %r = or i16 %a, %b
  ret i16 %r
}

; CHECK-LABEL: @mask_before_sum(
; CHECK-NEXT: add i32 {{%x, %y|%y, %x}}
; CHECK-NEXT: and i32 {{.*}}, 15
; CHECK-NEXT: ret
define i32 @mask_before_sum(i32 %x, i32 %y) {
  %a = and i32 %x, 255
  %s = add i32 %a, %y
  %r = and i32 %s, 15
  ret i32 %r
}

; CHECK-LABEL: @mask_that_stops_a_carry(
; CHECK-NEXT: %a = and i32 %x, 254
; CHECK-NEXT: %s = add i32 %a, %y
; CHECK-NEXT: %r = and i32 %s, 14
; CHECK-NEXT: ret i32 %r
define i32 @mask_that_stops_a_carry(i32 %x, i32 %y) {
  %a = and i32 %x, 254
  %s = add i32 %a, %y
  %r = and i32 %s, 14
  ret i32 %r
}

; CHECK-LABEL: @round_up(
; CHECK-NEXT: add i64 %x, 7
; CHECK-NEXT: and i64 {{.*}}, -8
; CHECK-NEXT: ret
define i64 @round_up(i64 %x) {
  %n = sub i64 0, %x
  %a = and i64 %n, 7
  %r = add i64 %x, %a
  ret i64 %r
}

; CHECK-LABEL: @not_through_signed_shift(
; CHECK-NEXT: ashr i8 %x, %n
; CHECK-NEXT: ret
define i8 @not_through_signed_shift(i8 %x, i8 %n) {
  %a = xor i8 %x, -1
  %s = ashr i8 %a, %n
  %r = xor i8 %s, -1
  ret i8 %r
}

; CHECK-LABEL: @length_under_own_mask(
; CHECK-NEXT: ret i16 %x
define i16 @length_under_own_mask(i16 %x) {
  %h = shl i16 -1, %x
  %l = xor i16 %h, -1
  %r = and i16 %l, %x
  ret i16 %r
}

; CHECK-LABEL: @length_under_other_mask(
; CHECK-NEXT: shl
; CHECK-NEXT: xor
; CHECK-NEXT: and i16 %l, %x
; CHECK-NEXT: ret
define i16 @length_under_other_mask(i16 %x, i16 %y) {
  %h = shl i16 -1, %y
  %l = xor i16 %h, -1
  %r = and i16 %l, %x
  ret i16 %r
}

; CHECK-LABEL: @boolean_mask(
; CHECK-NEXT: select <2 x i1> %b, <2 x i8> %x, <2 x i8> zeroinitializer
; CHECK-NEXT: ret
define <2 x i8> @boolean_mask(<2 x i8> %x, <2 x i1> %b) {
  %m = sext <2 x i1> %b to <2 x i8>
  %r = and <2 x i8> %m, %x
  ret <2 x i8> %r
}

; CHECK-LABEL: @merge_by_boolean_mask(
; CHECK-NEXT: select i1 %b, i8 %x, i8 %y
; CHECK-NEXT: ret
define i8 @merge_by_boolean_mask(i8 %x, i8 %y, i1 %b) {
  %m = sext i1 %b to i8
  %n = xor i8 %m, -1
  %p = and i8 %x, %m
  %q = and i8 %n, %y
  %r = or i8 %q, %p
  ret i8 %r
}

; CHECK-LABEL: @lowest_bit_of_power(
; CHECK-NEXT: ret i8 0
define i8 @lowest_bit_of_power(i8 %n) {
  %p = shl i8 1, %n
  %d = add i8 %p, -1
  %r = and i8 %p, %d
  ret i8 %r
}
