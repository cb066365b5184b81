; Branch weights follow the arms, and pass only to a select on the same condition or its negation.

declare void @use(i1)
declare void @use32(i32)
declare void @effect()

; CHECK-LABEL: @inverse_compare_and_new_arm(
; CHECK: select i1 %lt, i32 %y, i32 %b, !prof [[RARELY:![0-9]+]]
define i32 @inverse_compare_and_new_arm(i32 %x, i32 %y, i32 %p, i32 %q) {
  %lt = icmp ult i32 %p, %q
  call void @use(i1 %lt)
  %ge = icmp uge i32 %p, %q
  %a = add i32 %x, 1
  %b = add i32 %a, 1
  %s = select i1 %ge, i32 %b, i32 %y, !prof !0
  ret i32 %s
}

; CHECK-LABEL: @negated_condition(
; CHECK: select i1 %c, i32 %y, i32 %x, !prof [[RARELY]], !unpredictable
define i32 @negated_condition(i1 %c, i32 %x, i32 %y) {
  %n = xor i1 %c, true
  %s = select i1 %n, i32 %x, i32 %y, !prof !0, !unpredictable !{}
  ret i32 %s
}

; CHECK-LABEL: @factored_arms(
; CHECK: select i1 %c, i32 %x, i32 %y, !prof [[MOSTLY:![0-9]+]]
define i32 @factored_arms(i1 %c, i32 %x, i32 %y, i32 %z) {
  %a = mul i32 %x, %z
  %b = mul i32 %y, %z
  %s = select i1 %c, i32 %a, i32 %b, !prof !0
  ret i32 %s
}

; CHECK-LABEL: @repeated(
; CHECK: select i1 %c, i32 %x, i32 %y, !prof [[MOSTLY]], !unpredictable
; CHECK-NOT: select
define i32 @repeated(i1 %c, i32 %x, i32 %y) {
  %first = select i1 %c, i32 %x, i32 %y
  call void @use32(i32 %first)
  %second = select i1 %c, i32 %x, i32 %y, !prof !0, !unpredictable !{}
  ret i32 %second
}

; CHECK-LABEL: @hoisted(
; CHECK: select i1 %c, i32 %x, i32 %y, !prof [[SUM:![0-9]+]], !unpredictable
; CHECK-NOT: select
define i32 @hoisted(i1 %c, i1 %d, i32 %x, i32 %y) {
  br i1 %d, label %left, label %right
left:
  %a = select i1 %c, i32 %x, i32 %y, !prof !0
  call void @use32(i32 %a)
  ret i32 0
right:
  %b = select i1 %c, i32 %x, i32 %y, !prof !1, !unpredictable !{}
  ret i32 %b
}

; CHECK-LABEL: @sunk(
; CHECK: phi
; CHECK-NEXT: select i1 {{.*}}, i32 %x, i32 %y, !prof [[SUM]], !unpredictable
define i32 @sunk(i1 %c, i1 %d, i1 %e, i32 %x, i32 %y) {
  br i1 %d, label %left, label %right
left:
  call void @effect()
  %a = select i1 %c, i32 %x, i32 %y, !prof !0
  br label %join
right:
  %b = select i1 %e, i32 %x, i32 %y, !prof !1, !unpredictable !{}
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

; CHECK-LABEL: @negated_branch(
; CHECK: br i1 %c, label %right, label %left, !prof [[RARELY]], !unpredictable
define i32 @negated_branch(i1 %c) {
  %n = xor i1 %c, true
  br i1 %n, label %left, label %right, !prof !0, !unpredictable !{}
left:
  ret i32 1
right:
  ret i32 2
}

; CHECK-LABEL: @offset_switch(
; CHECK: switch i32 %x, label %right [
; CHECK-NEXT: i32 2, label %left
; CHECK-NEXT: ], !prof [[MOSTLY]]
define i32 @offset_switch(i32 %x) {
  %n = add i32 %x, 5
  switch i32 %n, label %right [ i32 7, label %left ], !prof !0
left:
  ret i32 1
right:
  ret i32 2
}

; CHECK-DAG: [[MOSTLY]] = !{!"branch_weights", i32 2000, i32 1}
; CHECK-DAG: [[RARELY]] = !{!"branch_weights", i32 1, i32 2000}
; CHECK-DAG: [[SUM]] = !{!"branch_weights", i32 2010, i32 31}
!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"branch_weights", i32 10, i32 30}
