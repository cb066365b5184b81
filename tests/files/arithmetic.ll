; Sums and products.

; CHECK-LABEL: @or_plus_and(
; CHECK-NEXT: add i8 {{%x, %y|%y, %x}}
; CHECK-NEXT: ret
define i8 @or_plus_and(i8 %x, i8 %y) {
  %o = or i8 %x, %y
  %a = and i8 %y, %x
  %r = add i8 %o, %a
  ret i8 %r
}

; CHECK-LABEL: @or_minus_xor(
; CHECK-NEXT: and i8 {{%x, %y|%y, %x}}
; CHECK-NEXT: ret
define i8 @or_minus_xor(i8 %x, i8 %y) {
  %o = or i8 %x, %y
  %a = xor i8 %x, %y
  %r = sub i8 %o, %a
  ret i8 %r
}

; CHECK-LABEL: @adder_written_out(
; CHECK-NEXT: add i32 {{%x, %y|%y, %x}}
; CHECK-NEXT: ret
define i32 @adder_written_out(i32 %x, i32 %y) {
  %s = xor i32 %x, %y
  %a = and i32 %x, %y
  %c = shl i32 %a, 1
  %r = add i32 %c, %s
  ret i32 %r
}

; CHECK-LABEL: @negated_sign_bit(
; CHECK-NEXT: ashr <2 x i8> %x, splat (i8 7)
; CHECK-NEXT: ret
define <2 x i8> @negated_sign_bit(<2 x i8> %x) {
  %s = lshr <2 x i8> %x, splat (i8 7)
  %r = sub <2 x i8> zeroinitializer, %s
  ret <2 x i8> %r
}

; CHECK-LABEL: @negated_other_bits(
; CHECK-NEXT: lshr i8 %x, 6
; CHECK-NEXT: sub {{.*}}i8 0, %s
; CHECK-NEXT: ret
define i8 @negated_other_bits(i8 %x) {
  %s = lshr i8 %x, 6
  %r = sub i8 0, %s
  ret i8 %r
}

; CHECK-LABEL: @negation_through_product(
; CHECK-NEXT: mul i16 {{%x, %y|%y, %x}}
; CHECK-NEXT: sub i16 %z,
; CHECK-NEXT: ret
define i16 @negation_through_product(i16 %x, i16 %y, i16 %z) {
  %n = sub i16 0, %x
  %m = mul i16 %n, %y
  %r = add i16 %m, %z
  ret i16 %r
}

; CHECK-LABEL: @negation_through_shift(
; CHECK-NEXT: sub i16 %x, %y
; CHECK-NEXT: shl i16
; CHECK-NEXT: ret
define i16 @negation_through_shift(i16 %x, i16 %y, i16 %n) {
  %d = sub i16 %y, %x
  %s = shl i16 %d, %n
  %r = sub i16 0, %s
  ret i16 %r
}

; CHECK-LABEL: @power_in_each_lane(
; CHECK-NEXT: shl <2 x i8> %x, <i8 2, i8 5>
; CHECK-NEXT: ret
define <2 x i8> @power_in_each_lane(<2 x i8> %x) {
  %r = mul <2 x i8> %x, <i8 4, i8 32>
  ret <2 x i8> %r
}

; CHECK-LABEL: @power_in_one_lane(
; CHECK-NEXT: %r = mul <2 x i8> %x, <i8 4, i8 33>
; CHECK-NEXT: ret <2 x i8> %r
define <2 x i8> @power_in_one_lane(<2 x i8> %x) {
  %r = mul <2 x i8> %x, <i8 4, i8 33>
  ret <2 x i8> %r
}

; CHECK-LABEL: @times_boolean(
; CHECK-NEXT: select i1 %b, i32 %x, i32 0
; CHECK-NEXT: ret
define i32 @times_boolean(i32 %x, i1 %b) {
  %z = zext i1 %b to i32
  %r = mul i32 %z, %x
  ret i32 %r
}

; CHECK-LABEL: @common_factor(
; CHECK-NEXT: sub i32 %x, %y
; CHECK-NEXT: mul i32
; CHECK-NEXT: ret
define i32 @common_factor(i32 %x, i32 %y, i32 %z) {
  %a = mul i32 %x, %z
  %b = mul i32 %z, %y
  %r = sub i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @factor_kept_alive(
; CHECK-NEXT: %a = mul i32 %x, %z
; CHECK-NEXT: store volatile i32 %a, ptr %p
; CHECK-NEXT: %b = mul i32 %z, %y
; CHECK-NEXT: store volatile i32 %b, ptr %p
; CHECK-NEXT: %r = sub i32 %a, %b
; CHECK-NEXT: ret i32 %r
define i32 @factor_kept_alive(i32 %x, i32 %y, i32 %z, ptr %p) {
  %a = mul i32 %x, %z
  store volatile i32 %a, ptr %p
  %b = mul i32 %z, %y
  store volatile i32 %b, ptr %p
  %r = sub i32 %a, %b
  ret i32 %r
}
