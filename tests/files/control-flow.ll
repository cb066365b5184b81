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

; CHECK-LABEL: @index_and_what_is_left(
; CHECK: call void @use(i1 noundef true)
define void @index_and_what_is_left(i64 noundef %n, ptr %p) {
entry:
  br label %loop
loop:
  %left = phi i64 [ %n, %entry ], [ %less, %body ]
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %out, label %body
body:
  %inside = icmp ult i64 %i, %n
  call void @use(i1 noundef %inside)
  %length = load i64, ptr %p, !noundef !1
  %next = add i64 %i, %length
  %less = sub i64 %left, %length
  %is_short = icmp ugt i64 %length, %left
  br i1 %is_short, label %out, label %loop
out:
  ret void
}

; The two steps may read an undef length differently.
; CHECK-LABEL: @index_and_rest_of_undef_lengths(
; CHECK: call void @use(i1 noundef %inside)
define void @index_and_rest_of_undef_lengths(i64 noundef %n, ptr %p) {
entry:
  br label %loop
loop:
  %left = phi i64 [ %n, %entry ], [ %less, %body ]
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %out, label %body
body:
  %inside = icmp ult i64 %i, %n
  call void @use(i1 noundef %inside)
  %length = load i64, ptr %p
  %next = add i64 %i, %length
  %less = sub i64 %left, %length
  %is_short = icmp ugt i64 %length, %left
  br i1 %is_short, label %out, label %loop
out:
  ret void
}

; CHECK-LABEL: @index_beside_a_pointer(
; CHECK: call void @use(i1 noundef true)
define void @index_beside_a_pointer(ptr noundef %start, i64 noundef %n) {
entry:
  %end = getelementptr inbounds nuw i8, ptr %start, i64 %n
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %out, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = phi ptr [ %start, %entry ], [ %further, %loop ]
  store volatile i8 0, ptr %p
  %inside = icmp ult i64 %i, %n
  call void @use(i1 noundef %inside)
  %next = add nuw i64 %i, 1
  %further = getelementptr inbounds nuw i8, ptr %p, i64 1
  %is_done = icmp eq ptr %further, %end
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; CHECK-LABEL: @count_of_wide_steps(
; CHECK: call void @use(i1 noundef true)
define void @count_of_wide_steps(ptr noundef %start, i64 noundef %n) {
entry:
  %end = getelementptr i32, ptr %start, i64 %n
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %out, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = phi ptr [ %start, %entry ], [ %further, %loop ]
  store volatile i32 0, ptr %p
  %inside = icmp ult i64 %i, %n
  call void @use(i1 noundef %inside)
  %next = add i64 %i, 1
  %further = getelementptr i8, ptr %p, i64 4
  %is_done = icmp eq ptr %further, %end
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; CHECK-LABEL: @index_one_chunk_behind(
; CHECK: call void @use(i1 noundef true)
define void @index_one_chunk_behind(i64 noundef %n) {
entry:
  %is_short = icmp ult i64 %n, 4
  br i1 %is_short, label %out, label %loop
loop:
  %end = phi i64 [ 4, %entry ], [ %next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %end, %loop ]
  %last = or disjoint i64 %i, 3
  %inside = icmp ult i64 %last, %n
  call void @use(i1 noundef %inside)
  %next = add nuw i64 %end, 4
  %is_done = icmp ugt i64 %next, %n
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; CHECK-LABEL: @indices_that_approach(
; CHECK: call void @use(i1 noundef true)
define void @indices_that_approach(i64 noundef %n) {
entry:
  %last = add i64 %n, -1
  %has_two = icmp ugt i64 %n, 1
  br i1 %has_two, label %loop, label %out
loop:
  %i = phi i64 [ 0, %entry ], [ %up, %loop ]
  %j = phi i64 [ %last, %entry ], [ %down, %loop ]
  %inside = icmp ult i64 %j, %n
  call void @use(i1 noundef %inside)
  %up = add nuw i64 %i, 1
  %down = add i64 %j, -1
  %more = icmp ult i64 %up, %down
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @check_after_a_join(
; CHECK-NOT: unreachable
; CHECK: ret i64
define i64 @check_after_a_join(i64 noundef %n, ptr %p) {
entry:
  switch i64 %n, label %loop [ i64 0, label %empty
                               i64 1, label %join ]
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %best = phi i64 [ 0, %entry ], [ %chosen, %loop ]
  %is_better = load volatile i1, ptr %p, !noundef !1
  %chosen = select i1 %is_better, i64 %i, i64 %best
  %old_inside = icmp ult i64 %best, %n
  call void @use(i1 noundef %old_inside)
  %next = add nuw i64 %i, 1
  %is_done = icmp eq i64 %next, %n
  br i1 %is_done, label %join, label %loop
join:
  %found = phi i64 [ 0, %entry ], [ %chosen, %loop ]
  %inside = icmp ult i64 %found, %n
  br i1 %inside, label %out, label %panic
panic:
  call void @effect()
  unreachable
out:
  ret i64 %found
empty:
  ret i64 -1
}

; CHECK-LABEL: @switch_of_shifts(
; CHECK-NEXT: entry:
; CHECK-NEXT: [[N:%.*]] = zext {{.*}}i8 %x to i32
; CHECK-NEXT: shl nuw i32 %y, [[N]]
; CHECK-NEXT: ret
define i32 @switch_of_shifts(i8 %x, i32 %y) {
entry:
  switch i8 %x, label %never [ i8 0, label %join
                               i8 1, label %one
                               i8 2, label %two ]
one:
  %once = shl nuw nsw i32 %y, 1
  br label %join
two:
  %twice = shl nuw i32 %y, 2
  br label %join
never:
  unreachable
join:
  %r = phi i32 [ %y, %entry ], [ %once, %one ], [ %twice, %two ]
  ret i32 %r
}

; CHECK-LABEL: @switch_of_uneven_shifts(
; CHECK: switch
define i32 @switch_of_uneven_shifts(i8 %x, i32 %y) {
entry:
  switch i8 %x, label %never [ i8 0, label %join
                               i8 1, label %one
                               i8 2, label %two ]
one:
  %once = shl nuw nsw i32 %y, 1
  br label %join
two:
  %twice = shl nuw i32 %y, 3
  br label %join
never:
  unreachable
join:
  %r = phi i32 [ %y, %entry ], [ %once, %one ], [ %twice, %two ]
  ret i32 %r
}

; CHECK-LABEL: @switch_that_may_unwind(
; CHECK: resume
define void @switch_that_may_unwind(i8 %x) personality ptr @effect {
entry:
  switch i8 %x, label %out [ i8 0, label %out
                             i8 1, label %unwind ]
unwind:
  resume i32 0
out:
  ret void
}

; The pointer needs two steps for each element.
; CHECK-LABEL: @count_of_narrower_steps(
; CHECK: call void @use(i1 noundef %inside)
define void @count_of_narrower_steps(ptr noundef %start, i64 noundef %n) {
entry:
  %end = getelementptr i32, ptr %start, i64 %n
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %out, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = phi ptr [ %start, %entry ], [ %further, %loop ]
  store volatile i32 0, ptr %p
  %inside = icmp ult i64 %i, %n
  call void @use(i1 noundef %inside)
  %next = add i64 %i, 1
  %further = getelementptr i8, ptr %p, i64 2
  %is_done = icmp eq ptr %further, %end
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; The end may read the start differently.
; CHECK-LABEL: @count_from_an_undef_start(
; CHECK: call void @use(i1 noundef %inside)
define void @count_from_an_undef_start(ptr %start, i64 noundef %n) {
entry:
  %end = getelementptr i32, ptr %start, i64 %n
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %out, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = phi ptr [ %start, %entry ], [ %further, %loop ]
  store volatile i32 0, ptr %p
  %inside = icmp ult i64 %i, %n
  call void @use(i1 noundef %inside)
  %next = add i64 %i, 1
  %further = getelementptr i8, ptr %p, i64 4
  %is_done = icmp eq ptr %further, %end
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; The first chunk starts at 4 too, and may be past the end.
; CHECK-LABEL: @index_less_than_a_chunk_behind(
; CHECK: call void @use(i1 noundef %inside)
define void @index_less_than_a_chunk_behind(i64 noundef %n) {
entry:
  %is_short = icmp ult i64 %n, 4
  br i1 %is_short, label %out, label %loop
loop:
  %end = phi i64 [ 4, %entry ], [ %next, %loop ]
  %i = phi i64 [ 4, %entry ], [ %end, %loop ]
  %last = or disjoint i64 %i, 3
  %inside = icmp ult i64 %last, %n
  call void @use(i1 noundef %inside)
  %next = add nuw i64 %end, 4
  %is_done = icmp ugt i64 %next, %n
  br i1 %is_done, label %out, label %loop
out:
  ret void
}

; The index 1 is outside where `%n` is 1.
; CHECK-LABEL: @check_that_fails_on_one_edge(
; CHECK: unreachable
define i64 @check_that_fails_on_one_edge(i64 noundef %n, ptr %p) {
entry:
  switch i64 %n, label %loop [ i64 0, label %empty
                               i64 1, label %join ]
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %best = phi i64 [ 0, %entry ], [ %chosen, %loop ]
  %is_better = load volatile i1, ptr %p, !noundef !1
  %chosen = select i1 %is_better, i64 %i, i64 %best
  %old_inside = icmp ult i64 %best, %n
  call void @use(i1 noundef %old_inside)
  %next = add nuw i64 %i, 1
  %is_done = icmp eq i64 %next, %n
  br i1 %is_done, label %join, label %loop
join:
  %found = phi i64 [ 1, %entry ], [ %chosen, %loop ]
  %inside = icmp ult i64 %found, %n
  br i1 %inside, label %out, label %panic
panic:
  call void @effect()
  unreachable
out:
  ret i64 %found
empty:
  ret i64 -1
}

!0 = !{!"branch_weights", i32 1, i32 1000}
!1 = !{}
