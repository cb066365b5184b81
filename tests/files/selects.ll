; Selects.

; CHECK-LABEL: @negated_condition(
; CHECK-NEXT: select i1 %c, i8 %y, i8 %x
; CHECK-NEXT: ret
define i8 @negated_condition(i1 %c, i8 %x, i8 %y) {
  %n = xor i1 %c, true
  %r = select i1 %n, i8 %x, i8 %y
  ret i8 %r
}

; CHECK-LABEL: @is_a_cast(
; CHECK-NEXT: sext i1 %c to i8
; CHECK-NEXT: ret
define i8 @is_a_cast(i1 %c) {
  %r = select i1 %c, i8 -1, i8 0
  ret i8 %r
}

; CHECK-LABEL: @constant_into_arms(
; CHECK-NEXT: select i1 %c, i8 15, i8 35
; CHECK-NEXT: ret
define i8 @constant_into_arms(i1 %c) {
  %s = select i1 %c, i8 3, i8 7
  %r = mul i8 %s, 5
  ret i8 %r
}

; CHECK-LABEL: @compare_into_arms(
; CHECK-NEXT: ret i1 %c
define i1 @compare_into_arms(i1 %c) {
  %s = select i1 %c, i8 3, i8 7
  %r = icmp ult i8 %s, 5
  ret i1 %r
}

; CHECK-LABEL: @operation_out_of_arms(
; CHECK-NEXT: select i1 %c, i8 %y, i8 %z
; CHECK-NEXT: sub i8 %x,
; CHECK-NEXT: ret
define i8 @operation_out_of_arms(i1 %c, i8 %x, i8 %y, i8 %z) {
  %a = sub i8 %x, %y
  %b = sub i8 %x, %z
  %r = select i1 %c, i8 %a, i8 %b
  ret i8 %r
}

; CHECK-LABEL: @same_condition_twice(
; CHECK-NEXT: select i1 %c, i8 %x, i8 %z
; CHECK-NEXT: ret
define i8 @same_condition_twice(i1 %c, i8 %x, i8 %y, i8 %z) {
  %a = select i1 %c, i8 %x, i8 %y
  %r = select i1 %c, i8 %a, i8 %z
  ret i8 %r
}

; CHECK-LABEL: @equal_values(
; CHECK-NEXT: ret i8 %y
define i8 @equal_values(i8 %x, i8 %y) {
  %c = icmp eq i8 %x, %y
  %r = select i1 %c, i8 %x, i8 %y
  ret i8 %r
}

; CHECK-LABEL: @equal_pointers_keep_their_provenance(
; CHECK-NEXT: %c = icmp eq ptr %p, %q
; CHECK-NEXT: %r = select i1 %c, ptr %p, ptr %q
; CHECK-NEXT: ret ptr %r
define ptr @equal_pointers_keep_their_provenance(ptr %p, ptr %q) {
  %c = icmp eq ptr %p, %q
  %r = select i1 %c, ptr %p, ptr %q
  ret ptr %r
}

; CHECK-LABEL: @needless_identity_test(
; CHECK-NEXT: sub i8 %x, %y
; CHECK-NEXT: ret
define i8 @needless_identity_test(i8 %x, i8 %y) {
  %c = icmp eq i8 %y, 0
  %a = sub i8 %x, %y
  %r = select i1 %c, i8 %x, i8 %a
  ret i8 %r
}

; CHECK-LABEL: @needless_zero_test(
; CHECK-NEXT: mul i8 %x, %y
; CHECK-NEXT: ret
define i8 @needless_zero_test(i8 %x, i8 noundef %y) {
  %c = icmp eq i8 %x, 0
  %a = mul i8 %x, %y
  %r = select i1 %c, i8 0, i8 %a
  ret i8 %r
}

; CHECK-LABEL: @zero_test_hides_poison(
; CHECK-NEXT: %c = icmp eq i8 %x, 0
; CHECK-NEXT: %a = mul i8 %x, %y
; CHECK-NEXT: %r = select i1 %c, i8 0, i8 %a
; CHECK-NEXT: ret i8 %r
define i8 @zero_test_hides_poison(i8 %x, i8 %y) {
  %c = icmp eq i8 %x, 0
  %a = mul i8 %x, %y
  %r = select i1 %c, i8 0, i8 %a
  ret i8 %r
}

; CHECK-LABEL: @copies_a_bit(
; CHECK-NEXT: and i8 %x, 8
; CHECK-NEXT: ret
define i8 @copies_a_bit(i8 %x) {
  %m = and i8 %x, 8
  %c = icmp eq i8 %m, 0
  %r = select i1 %c, i8 0, i8 8
  ret i8 %r
}

; CHECK-LABEL: @logical_and_stays_a_select(
; CHECK-NEXT: %r = select i1 %a, i1 %b, i1 false
; CHECK-NEXT: ret i1 %r
define i1 @logical_and_stays_a_select(i1 %a, i1 %b) {
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}
