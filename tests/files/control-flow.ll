; Branches that go, and loop invariants that decide compares.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @effect()
declare void @use(i1)

; CHECK-LABEL: @decided_branch(
; CHECK-NEXT: entry:
; CHECK-NEXT: %low = and
; CHECK-NEXT: ret i32 %low
; CHECK-NEXT: }
define i32 @decided_branch(i32 %x) {
entry:
  %low = and i32 %x, 7
  %c = icmp ult i32 %low, 8
  br i1 %c, label %inside, label %panic
panic:
  call void @effect()
  unreachable
inside:
  ret i32 %low
}

; CHECK-LABEL: @small_diamond(
; CHECK-NEXT: entry:
; CHECK-NEXT: %y = add
; CHECK-NEXT: select i1 %c, i32 %y, i32 0
; CHECK-NEXT: ret
define i32 @small_diamond(i32 %x, i32 %n, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = add i32 %x, %n
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @diamond_that_may_trap(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %c
define i32 @diamond_that_may_trap(i32 %x, i32 %n, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = udiv i32 %x, %n
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @diamond_with_a_profile(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %c, label %then, label %join, !prof
define i32 @diamond_with_a_profile(i32 %x, i32 %n, i1 %c) {
entry:
  br i1 %c, label %then, label %join, !prof !0
then:
  %y = add i32 %x, %n
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @two_tests_one_place(
; CHECK-NEXT: entry:
; CHECK-NEXT: icmp sgt i32 %x, 9
; CHECK-NEXT: br i1
; CHECK-NOT: br i1
; CHECK: ret void
define void @two_tests_one_place(i32 noundef %x) {
entry:
  %a = icmp sgt i32 %x, 0
  br i1 %a, label %second, label %out
second:
  %b = icmp sgt i32 %x, 9
  br i1 %b, label %body, label %out
body:
  call void @effect()
  br label %out
out:
  ret void
}

; CHECK-LABEL: @bisection_stays_inside(
; CHECK: call void @use(i1 true)
define void @bisection_stays_inside(i64 noundef %n, ptr %p) {
entry:
  br label %test
test:
  %low = phi i64 [ 0, %entry ], [ %new_low, %body ]
  %high = phi i64 [ %n, %entry ], [ %new_high, %body ]
  %more = icmp ult i64 %low, %high
  br i1 %more, label %body, label %out
body:
  %span = sub i64 %high, %low
  %half = lshr i64 %span, 1
  %middle = add i64 %low, %half
  %inside = icmp ult i64 %middle, %n
  call void @use(i1 %inside)
  %left = load i1, ptr %p, !noundef !1
  %after = add i64 %middle, 1
  %new_low = select i1 %left, i64 %low, i64 %after
  %new_high = select i1 %left, i64 %middle, i64 %high
  br label %test
out:
  ret void
}

; CHECK-LABEL: @writer_stays_behind(
; CHECK-NOT: icmp ult
; CHECK: ret void
define void @writer_stays_behind(i64 noundef %n, ptr %p) {
entry:
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %out, label %loop
loop:
  %read = phi i64 [ 0, %entry ], [ %next_read, %latch ]
  %written = phi i64 [ 0, %entry ], [ %next_written, %latch ]
  %keeps = load volatile i1, ptr %p
  br i1 %keeps, label %keep, label %latch
keep:
  %inside = icmp ult i64 %written, %n
  call void @use(i1 noundef %inside)
  %more = add nuw i64 %written, 1
  br label %latch
latch:
  %next_written = phi i64 [ %more, %keep ], [ %written, %loop ]
  %next_read = add nuw i64 %read, 1
  %is_done = icmp eq i64 %next_read, %n
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; CHECK-LABEL: @needless_shortcut(
; CHECK-NOT: icmp
; CHECK: ret i32
define i32 @needless_shortcut(i32 %x) {
entry:
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %out, label %compute
compute:
  %product = mul nsw i32 %x, 7
  %mixed = xor i32 %product, %x
  br label %out
out:
  %r = phi i32 [ 6, %entry ], [ %mixed, %compute ]
  ret i32 %r
}

; The product is poison for the special value.
; CHECK-LABEL: @needed_shortcut(
; CHECK-NEXT: entry:
; CHECK-NEXT: icmp eq i8 %x, 64
define i8 @needed_shortcut(i8 %x) {
entry:
  %is_special = icmp eq i8 %x, 64
  br i1 %is_special, label %out, label %compute
compute:
  %product = mul nsw i8 %x, 3
  %mixed = xor i8 %product, %x
  br label %out
out:
  %r = phi i8 [ -128, %entry ], [ %mixed, %compute ]
  ret i8 %r
}

!0 = !{!"branch_weights", i32 1, i32 1000}
!1 = !{}
