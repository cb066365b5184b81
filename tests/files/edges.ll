; Switch cases that go, and blocks that repeat another.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)
declare void @other(i32)

; CHECK-LABEL: @impossible_case(
; CHECK: switch i32 %low, label %rest [
; CHECK-NEXT: i32 2, label %two
; CHECK-NEXT: i32 4, label %four
; CHECK-NEXT: ], !prof ![[WITHOUT:[0-9]+]]
; CHECK-NOT: @use(i32 3)
define void @impossible_case(i32 %x) {
  %low = and i32 %x, 6
  switch i32 %low, label %rest [ i32 2, label %two  i32 4, label %four  i32 3, label %three ], !prof !0
two:
  call void @use(i32 2)
  ret void
three:
  call void @use(i32 3)
  ret void
four:
  call void @use(i32 4)
  ret void
rest:
  ret void
}

; CHECK-LABEL: @case_past_a_guard(
; CHECK-NOT: i32 9, label
; CHECK: i32 7, label %seven
; CHECK-NOT: i32 9, label
define void @case_past_a_guard(i32 %x) {
  %small = icmp ult i32 %x, 8
  br i1 %small, label %test, label %rest
test:
  switch i32 %x, label %rest [ i32 1, label %one  i32 7, label %seven  i32 9, label %seven ]
one:
  call void @use(i32 1)
  ret void
seven:
  call void @other(i32 %x)
  ret void
rest:
  ret void
}

; CHECK-LABEL: @case_like_the_default(
; CHECK: switch i32 %x, label %rest [
; CHECK-NEXT: i32 2, label %two
; CHECK-NEXT: i32 4, label %four
; CHECK-NEXT: ], !prof ![[ADDED:[0-9]+]]
define i32 @case_like_the_default(i32 %x) {
entry:
  switch i32 %x, label %rest [ i32 2, label %two  i32 4, label %four  i32 3, label %rest ], !prof !0
two:
  call void @use(i32 2)
  br label %rest
four:
  call void @use(i32 4)
  br label %rest
rest:
  %r = phi i32 [ 5, %entry ], [ 5, %entry ], [ 70, %two ], [ 9, %four ]
  ret i32 %r
}

; Only what both copies promise stays.
; CHECK-LABEL: @equal_tails(
; CHECK: %v = load i32, ptr %p, align 4{{$}}
; CHECK-NEXT: add i32 %v, 1
; CHECK-NOT: load
define i32 @equal_tails(ptr %p, i1 %c, i1 %d) {
  br i1 %c, label %first, label %more
first:
  %v = load i32, ptr %p, !range !1
  %a = add nsw i32 %v, 1
  call void @use(i32 %a)
  ret i32 %a
more:
  call void @other(i32 0)
  br i1 %d, label %second, label %rest
second:
  %w = load i32, ptr %p
  %b = add i32 %w, 1
  call void @use(i32 %b)
  ret i32 %b
rest:
  ret i32 0
}

; CHECK-LABEL: @tails_that_differ(
; CHECK-COUNT-2: call void @use(i32 1)
; CHECK-COUNT-2: call void @use(i32 2) #
; CHECK: call void @other(i32 1)
; CHECK: call void @use(i32 3)
; CHECK: call void @use(i32 4)
define i32 @tails_that_differ(i32 %x) {
entry:
  switch i32 %x, label %join [ i32 0, label %a  i32 1, label %other_arm  i32 2, label %unmerged  i32 3, label %unmerged_too
                               i32 4, label %other_callee  i32 5, label %b  i32 6, label %other_argument ]
a:
  call void @use(i32 1)
  br label %join
other_arm:
  call void @use(i32 1)
  br label %join
unmerged:
  call void @use(i32 2) nomerge
  br label %join
unmerged_too:
  call void @use(i32 2) nomerge
  br label %join
other_callee:
  call void @other(i32 1)
  br label %join
b:
  call void @use(i32 3)
  br label %join
other_argument:
  call void @use(i32 4)
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 9, %a ], [ 77, %other_arm ], [ 9, %unmerged ], [ 9, %unmerged_too ], [ 9, %other_callee ], [ 9, %b ], [ 9, %other_argument ]
  ret i32 %r
}

; No block can go, so a merge would only leave a dead one.
; CHECK-LABEL: @a_block_has_an_address(
; CHECK: br i1 %d, label %second, label %rest
@address = global ptr blockaddress(@a_block_has_an_address, %rest)
define void @a_block_has_an_address(i1 %c, i1 %d) {
  br i1 %c, label %first, label %more
first:
  call void @use(i32 1)
  ret void
more:
  call void @other(i32 0)
  br i1 %d, label %second, label %rest
second:
  call void @use(i32 1)
  ret void
rest:
  ret void
}

; CHECK: ![[WITHOUT]] = !{!"branch_weights", i32 1, i32 20, i32 300}
; CHECK: ![[ADDED]] = !{!"branch_weights", i32 4001, i32 20, i32 300}
!0 = !{!"branch_weights", i32 1, i32 20, i32 300, i32 4000}
!1 = !{i32 0, i32 100}
