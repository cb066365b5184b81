; Shifts.

; CHECK-LABEL: @twice(
; CHECK-NEXT: lshr i8 %x, 5
; CHECK-NEXT: ret
define i8 @twice(i8 %x) {
  %a = lshr i8 %x, 2
  %r = lshr i8 %a, 3
  ret i8 %r
}

; CHECK-LABEL: @signed_twice_past_the_top(
; CHECK-NEXT: ashr i8 %x, 7
; CHECK-NEXT: ret
define i8 @signed_twice_past_the_top(i8 %x) {
  %a = ashr i8 %x, 6
  %r = ashr i8 %a, 5
  ret i8 %r
}

; CHECK-LABEL: @amounts_with_constant_sum(
; CHECK-NEXT: lshr i32 %x, 20
; CHECK-NEXT: ret
define i32 @amounts_with_constant_sum(i32 %x, i32 %n) {
  %m = sub i32 20, %n
  %a = lshr i32 %x, %m
  %r = lshr i32 %a, %n
  ret i32 %r
}

; CHECK-LABEL: @amounts_with_unknown_sum(
; CHECK-NEXT: %a = lshr i32 %x, %m
; CHECK-NEXT: %r = lshr i32 %a, %n
; CHECK-NEXT: ret i32 %r
define i32 @amounts_with_unknown_sum(i32 %x, i32 %m, i32 %n) {
  %a = lshr i32 %x, %m
  %r = lshr i32 %a, %n
  ret i32 %r
}

; CHECK-LABEL: @back_without_loss(
; CHECK-NEXT: ret i8 %x
define i8 @back_without_loss(i8 %x, i8 %n) {
  %a = shl nsw i8 %x, %n
  %r = ashr i8 %a, %n
  ret i8 %r
}

; CHECK-LABEL: @back_with_the_wrong_flag(
; CHECK-NEXT: %a = shl nuw i8 %x, %n
; CHECK-NEXT: %r = ashr i8 %a, %n
; CHECK-NEXT: ret i8 %r
define i8 @back_with_the_wrong_flag(i8 %x, i8 %n) {
  %a = shl nuw i8 %x, %n
  %r = ashr i8 %a, %n
  ret i8 %r
}

; CHECK-LABEL: @down_and_up(
; CHECK-NEXT: and <2 x i8> %x, <i8 -2, i8 -16>
; CHECK-NEXT: ret
define <2 x i8> @down_and_up(<2 x i8> %x) {
  %a = lshr <2 x i8> %x, <i8 1, i8 4>
  %r = shl <2 x i8> %a, <i8 1, i8 4>
  ret <2 x i8> %r
}

; CHECK-LABEL: @mask_shifted_out(
; CHECK-NEXT: shl i32 %x, %n
; CHECK-NEXT: ret
define i32 @mask_shifted_out(i32 %x, i32 %n) {
  %m = lshr i32 -1, %n
  %a = and i32 %m, %x
  %r = shl i32 %a, %n
  ret i32 %r
}

; CHECK-LABEL: @common_amount(
; CHECK-NEXT: xor i16 {{%x, %y|%y, %x}}
; CHECK-NEXT: ashr i16 {{.*}}, %n
; CHECK-NEXT: ret
define i16 @common_amount(i16 %x, i16 %y, i16 %n) {
  %a = ashr i16 %x, %n
  %b = ashr i16 %y, %n
  %r = xor i16 %a, %b
  ret i16 %r
}

; CHECK-LABEL: @sum_of_right_shifts(
; CHECK-NEXT: %a = lshr i16 %x, %n
; CHECK-NEXT: %b = lshr i16 %y, %n
; CHECK-NEXT: %r = add i16 %a, %b
; CHECK-NEXT: ret i16 %r
define i16 @sum_of_right_shifts(i16 %x, i16 %y, i16 %n) {
  %a = lshr i16 %x, %n
  %b = lshr i16 %y, %n
  %r = add i16 %a, %b
  ret i16 %r
}

; CHECK-LABEL: @factor_shifted_away(
; CHECK-NEXT: mul {{.*}}i32 %x, 3
; CHECK-NEXT: ret
define i32 @factor_shifted_away(i32 %x) {
  %a = mul nuw i32 %x, 24
  %r = lshr i32 %a, 3
  ret i32 %r
}

; CHECK-LABEL: @sign_of_value_or_negation(
; CHECK-NEXT: icmp ne i32 %x, 0
; CHECK-NEXT: sext i1
; CHECK-NEXT: ret
define i32 @sign_of_value_or_negation(i32 %x) {
  %n = sub i32 0, %x
  %o = or i32 %n, %x
  %r = ashr i32 %o, 31
  ret i32 %r
}
