; One condition decides another.

; CHECK-LABEL: @and_keeps_the_stronger(
; CHECK-NEXT: icmp ult i8 %x, %y
; CHECK-NEXT: ret
define i1 @and_keeps_the_stronger(i8 %x, i8 %y) {
  %a = icmp ult i8 %x, %y
  %b = icmp ne i8 %y, 0
  %r = and i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @and_keeps_the_stronger_second(
; CHECK-NEXT: icmp ult i8 %x, %y
; CHECK-NEXT: ret
define i1 @and_keeps_the_stronger_second(i8 %x, i8 %y) {
  %a = icmp ult i8 %x, %y
  %b = icmp ne i8 %y, 0
  %r = and i1 %b, %a
  ret i1 %r
}

; CHECK-LABEL: @or_keeps_the_weaker(
; CHECK-NEXT: icmp ne i8 %y, 0
; CHECK-NEXT: ret
define i1 @or_keeps_the_weaker(i8 %x, i8 %y) {
  %a = icmp ult i8 %x, %y
  %b = icmp ne i8 %y, 0
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @and_of_a_contradiction(
; CHECK-NEXT: ret i1 false
define i1 @and_of_a_contradiction(i8 %x, i8 %y) {
  %a = icmp slt i8 %x, %y
  %b = icmp eq i8 %x, 127
  %r = and i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @or_of_every_case(
; CHECK-NEXT: ret i1 true
define i1 @or_of_every_case(i8 %x, i8 %y) {
  %a = icmp uge i8 %x, %y
  %b = icmp ne i8 %y, 0
  %r = or i1 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @through_a_chain(
; CHECK-NEXT: ret i1 false
define i1 @through_a_chain(i8 %x, i8 %y, i8 %z) {
  %a = icmp slt i8 %x, %y
  %b = icmp slt i8 %y, %z
  %c = icmp slt i8 %z, %x
  %d = and i1 %a, %b
  %r = and i1 %d, %c
  ret i1 %r
}

; CHECK-LABEL: @chain_of_two_kinds(
; CHECK-NEXT: %a = icmp slt i8 %x, %y
; CHECK-NEXT: %b = icmp ult i8 %y, %z
; CHECK-NEXT: %c = icmp slt i8 %z, %x
; CHECK-NEXT: %d = and i1 %a, %b
; CHECK-NEXT: %r = and i1 %d, %c
; CHECK-NEXT: ret i1 %r
define i1 @chain_of_two_kinds(i8 %x, i8 %y, i8 %z) {
  %a = icmp slt i8 %x, %y
  %b = icmp ult i8 %y, %z
  %c = icmp slt i8 %z, %x
  %d = and i1 %a, %b
  %r = and i1 %d, %c
  ret i1 %r
}

; CHECK-LABEL: @logical_and_keeps_its_first(
; CHECK-NEXT: icmp ult i8 %x, %y
; CHECK-NEXT: ret
define i1 @logical_and_keeps_its_first(i8 %x, i8 %y) {
  %a = icmp ult i8 %x, %y
  %b = icmp ne i8 %y, 0
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}

; CHECK-LABEL: @logical_and_hides_poison(
; CHECK-NEXT: %b = icmp ne i8 %y, 0
; CHECK-NEXT: %a = icmp ult i8 %x, %y
; CHECK-NEXT: %r = select i1 %b, i1 %a, i1 false
; CHECK-NEXT: ret i1 %r
define i1 @logical_and_hides_poison(i8 %x, i8 %y) {
  %b = icmp ne i8 %y, 0
  %a = icmp ult i8 %x, %y
  %r = select i1 %b, i1 %a, i1 false
  ret i1 %r
}

; CHECK-LABEL: @alternative_is_implied(
; CHECK-NEXT: icmp ugt i8 %x, 20
; CHECK-NEXT: ret
define i1 @alternative_is_implied(i8 %x, i1 %c) {
  %a = icmp ugt i8 %x, 20
  %b = icmp ugt i8 %x, 10
  %d = or i1 %b, %c
  %r = and i1 %a, %d
  ret i1 %r
}

; CHECK-LABEL: @inner_select_is_decided(
; CHECK-NEXT: icmp ugt i8 %x, 20
; CHECK-NEXT: select i1 %a, i8 %p, i8 %s
; CHECK-NEXT: ret
define i8 @inner_select_is_decided(i8 %x, i8 %p, i8 %q, i8 %s) {
  %a = icmp ugt i8 %x, 20
  %b = icmp ugt i8 %x, 10
  %d = select i1 %b, i8 %p, i8 %q
  %r = select i1 %a, i8 %d, i8 %s
  ret i8 %r
}

; CHECK-LABEL: @unrelated(
; CHECK-NEXT: %a = icmp slt i8 %x, %y
; CHECK-NEXT: %b = icmp ne i8 %y, 0
; CHECK-NEXT: %r = and i1 %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @unrelated(i8 %x, i8 %y) {
  %a = icmp slt i8 %x, %y
  %b = icmp ne i8 %y, 0
  %r = and i1 %a, %b
  ret i1 %r
}
