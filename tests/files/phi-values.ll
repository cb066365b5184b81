; Phis that equal another value, or that a cheaper form can carry.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)
declare void @use64(i64)
declare void @usep(ptr)
declare void @effect()
declare i1 @more()
declare i32 @source()

; CHECK-LABEL: @web_of_one_value(
; CHECK-NOT: phi
; CHECK: ret i32 %x
define i32 @web_of_one_value(i32 %x, i1 %c) {
top:
  br label %loop
loop:
  %a = phi i32 [ %x, %top ], [ %b, %latch ]
  br i1 %c, label %side, label %latch
side:
  br label %latch
latch:
  %b = phi i32 [ %a, %loop ], [ %x, %side ]
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %b
}

; CHECK-LABEL: @poison_arm(
; CHECK-NOT: phi
; CHECK: ret i32 %x
define i32 @poison_arm(i32 %x, i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ poison, %left ], [ %x, %right ]
  ret i32 %p
}

; CHECK-LABEL: @undef_arm(
; CHECK-NOT: phi
; CHECK: ret i32 %x
define i32 @undef_arm(i32 noundef %x, i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ undef, %left ], [ %x, %right ]
  ret i32 %p
}

; Undef may not become poison.
; CHECK-LABEL: @undef_arm_stays(
; CHECK: phi i32
define i32 @undef_arm_stays(i32 %x, i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ undef, %left ], [ %x, %right ]
  ret i32 %p
}

; CHECK-LABEL: @zero_times_anything(
; CHECK-NOT: phi
; CHECK: call void @use(i32 0)
define i32 @zero_times_anything(i32 %x) {
top:
  br label %loop
loop:
  %p = phi i32 [ 0, %top ], [ %n, %loop ]
  call void @use(i32 %p)
  %m = mul i32 %x, %p
  %k = call i32 @source()
  %n = shl i32 %m, %k
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %n
}

; Zero is no fixed point of a shift amount.
; CHECK-LABEL: @zero_as_amount(
; CHECK: phi i32
define i32 @zero_as_amount(i32 %x) {
top:
  br label %loop
loop:
  %p = phi i32 [ 0, %top ], [ %n, %loop ]
  %n = shl i32 %x, %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %n
}

; CHECK-LABEL: @idempotent_step(
; CHECK-NOT: phi
; CHECK: or i32
define i32 @idempotent_step(i32 %x, i32 %y) {
top:
  br label %loop
loop:
  %p = phi i32 [ %x, %top ], [ %n, %loop ]
  %n = or disjoint i32 %p, %y
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %n
}

; CHECK-LABEL: @varying_step(
; CHECK: phi i32
define i32 @varying_step(i32 %x) {
top:
  br label %loop
loop:
  %p = phi i32 [ %x, %top ], [ %n, %loop ]
  %y = call i32 @source()
  %n = or i32 %p, %y
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %n
}

; CHECK-LABEL: @congruent_loop_phis(
; CHECK: phi i32
; CHECK-NOT: phi
; CHECK-NOT: nsw
; CHECK: ret i32
define i32 @congruent_loop_phis(i32 %x, i32 %y) {
top:
  br label %loop
loop:
  %p = phi i32 [ %x, %top ], [ %n, %loop ]
  %q = phi i32 [ %x, %top ], [ %m, %loop ]
  call void @use(i32 %p)
  %n = mul nsw i32 %p, %y
  %m = mul i32 %y, %q
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %m
}

; CHECK-LABEL: @different_steps(
; CHECK: phi i32
; CHECK-NEXT: phi i32
define i32 @different_steps(i32 %x, i32 %y, i32 %z) {
top:
  br label %loop
loop:
  %p = phi i32 [ %x, %top ], [ %n, %loop ]
  %q = phi i32 [ %x, %top ], [ %m, %loop ]
  call void @use(i32 %p)
  %n = mul i32 %p, %y
  %m = mul i32 %q, %z
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret i32 %m
}

; Nothing tests the base, so its nuw must not poison the other counter.
; CHECK-LABEL: @counter_from_sibling(
; CHECK: phi i32
; CHECK-NOT: phi
; CHECK-NOT: nuw
; CHECK: ret void
define void @counter_from_sibling(i32 %x) {
top:
  br label %loop
loop:
  %i = phi i32 [ 0, %top ], [ %n, %loop ]
  %j = phi i32 [ %x, %top ], [ %m, %loop ]
  call void @use(i32 %j)
  %n = add nuw i32 %i, 3
  %m = add i32 %j, 3
  call void @use(i32 %i)
  call void @use(i32 %n)
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @pointer_from_counter(
; CHECK: phi i64
; CHECK-NOT: phi
; CHECK: getelementptr {{.*}} ptr %base, i64 %i
define void @pointer_from_counter(ptr %base, i64 %count) {
top:
  br label %loop
loop:
  %i = phi i64 [ 0, %top ], [ %n, %loop ]
  %p = phi ptr [ %base, %top ], [ %q, %loop ]
  call void @usep(ptr %p)
  %q = getelementptr inbounds i8, ptr %p, i64 4
  %n = add i64 %i, 1
  %again = icmp ne i64 %n, %count
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @two_recurrences_summed(
; CHECK: phi i32 [ 5, %top ]
; CHECK-NOT: phi
; CHECK: add i32 {{.*}}, 10
define i32 @two_recurrences_summed(i32 %x) {
top:
  br label %loop
loop:
  %i = phi i32 [ 1, %top ], [ %n, %loop ]
  %j = phi i32 [ 4, %top ], [ %m, %loop ]
  %n = add i32 %i, 3
  %m = add i32 %j, 7
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  %r = add i32 %n, %m
  ret i32 %r
}

; CHECK-LABEL: @constant_restates_value(
; CHECK-NOT: phi
; CHECK: ret i32 %x
define i32 @constant_restates_value(i32 %x) {
top:
  %c = icmp eq i32 %x, 7
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ 7, %left ], [ %x, %right ]
  ret i32 %p
}

; CHECK-LABEL: @constant_on_the_wrong_edge(
; CHECK: phi i32 [ 7, %left ]
define i32 @constant_on_the_wrong_edge(i32 %x) {
top:
  %c = icmp ugt i32 %x, 7
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ 7, %left ], [ %x, %right ]
  ret i32 %p
}

; CHECK-LABEL: @equal_pointers_stay_apart(
; CHECK: phi ptr
define ptr @equal_pointers_stay_apart(ptr %p, ptr %q) {
top:
  %c = icmp eq ptr %p, %q
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  ret ptr %r
}

; CHECK-LABEL: @cases_restate_cast(
; CHECK-NEXT: top:
; CHECK-NEXT: zext i8 %x to i32
define i32 @cases_restate_cast(i8 %x) {
top:
  switch i8 %x, label %rest [ i8 3, label %join i8 -2, label %high ]
rest:
  %w = zext i8 %x to i32
  br label %join
high:
  br label %join
join:
  %p = phi i32 [ 3, %top ], [ 254, %high ], [ %w, %rest ]
  ret i32 %p
}

; CHECK-LABEL: @two_cases_one_edge(
; CHECK: phi i8
define i8 @two_cases_one_edge(i8 %x) {
top:
  switch i8 %x, label %rest [ i8 3, label %side i8 4, label %side ]
rest:
  br label %join
side:
  br label %join
join:
  %p = phi i8 [ 3, %side ], [ %x, %rest ]
  ret i8 %p
}

; CHECK-LABEL: @restates_branch(
; CHECK-NOT: phi
; CHECK: ret i1 %c
define i1 @restates_branch(i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i1 [ true, %left ], [ false, %right ]
  ret i1 %p
}

; CHECK-LABEL: @restates_branch_extended(
; CHECK-NOT: phi
; CHECK: sext i1 %c to i32
define i32 @restates_branch_extended(i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ -1, %left ], [ 0, %right ]
  ret i32 %p
}

; CHECK-LABEL: @restates_sibling(
; CHECK: phi i32
; CHECK-NOT: phi
; CHECK: ret i32
define i32 @restates_sibling(i32 %x) {
top:
  %c = icmp eq i32 %x, 0
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  %y = call i32 @source()
  br label %join
join:
  %p = phi i32 [ 0, %left ], [ %y, %right ]
  %q = phi i32 [ %x, %left ], [ %y, %right ]
  call void @use(i32 %q)
  ret i32 %p
}

; CHECK-LABEL: @user_folds_on_each_edge(
; CHECK: phi i1 [ %m, %left ], [ false, %right ]
; CHECK-NEXT: ret
define i1 @user_folds_on_each_edge(i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  %m = call i1 @more()
  br label %join
right:
  br label %join
join:
  %p = phi i1 [ %m, %left ], [ undef, %right ]
  %r = and i1 %p, %c
  ret i1 %r
}

; CHECK-LABEL: @user_needs_a_later_value(
; CHECK: phi i32
; CHECK-NEXT: call i32 @source
; CHECK-NEXT: or i32
define i32 @user_needs_a_later_value(i1 %c) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ 0, %left ], [ -1, %right ]
  %s = call i32 @source()
  %r = or i32 %p, %s
  ret i32 %r
}

; CHECK-LABEL: @unobserved_arm(
; CHECK-NOT: mul
; CHECK: call void @use(i32 %x)
define void @unobserved_arm(i1 %c, i32 %x) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  %m = mul i32 %x, %x
  br label %join
join:
  %p = phi i32 [ %x, %left ], [ %m, %right ]
  br i1 %c, label %read, label %out
read:
  call void @use(i32 %p)
  ret void
out:
  ret void
}

; CHECK-LABEL: @observed_arm(
; CHECK: mul i32
; CHECK: ret i32
define i32 @observed_arm(i1 %c, i32 %x) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  %m = mul i32 %x, %x
  br label %join
join:
  %p = phi i32 [ %x, %left ], [ %m, %right ]
  br i1 %c, label %read, label %out
read:
  call void @use(i32 %p)
  br label %out
out:
  ret i32 %p
}

; CHECK-LABEL: @only_low_bits_read(
; CHECK-NOT: i64
; CHECK: phi i32
; CHECK-NOT: i64
; CHECK: ret void
define void @only_low_bits_read(i32 %x) {
top:
  %w = zext i32 %x to i64
  br label %loop
loop:
  %i = phi i64 [ %w, %top ], [ %n, %loop ]
  %t = trunc i64 %i to i32
  call void @use(i32 %t)
  %n = add nuw i64 %i, 5
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @high_bits_read(
; CHECK: phi i64
define void @high_bits_read(i32 %x) {
top:
  %w = zext i32 %x to i64
  br label %loop
loop:
  %i = phi i64 [ %w, %top ], [ %n, %loop ]
  %t = trunc i64 %i to i32
  call void @use(i32 %t)
  %n = add nuw i64 %i, 5
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  call void @use64(i64 %n)
  ret void
}

; CHECK-LABEL: @widens_for_nothing(
; CHECK: phi i64
; CHECK-NOT: zext
define void @widens_for_nothing(i32 %x) {
top:
  br label %loop
loop:
  %a = phi i32 [ 3, %top ], [ %b, %join ]
  %wide.a = zext i32 %a to i64
  call void @use64(i64 %wide.a)
  %resets = call i1 @more()
  br i1 %resets, label %reset, label %join
reset:
  br label %join
join:
  %b = phi i32 [ %a, %loop ], [ 7, %reset ]
  %wide.b = zext i32 %b to i64
  call void @use64(i64 %wide.b)
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @widening_would_add_a_cast(
; CHECK: phi i32
define void @widening_would_add_a_cast(i32 %x) {
top:
  br label %loop
loop:
  %a = phi i32 [ %x, %top ], [ %b, %join ]
  %wide.a = zext i32 %a to i64
  call void @use64(i64 %wide.a)
  %resets = call i1 @more()
  br i1 %resets, label %reset, label %join
reset:
  br label %join
join:
  %b = phi i32 [ %a, %loop ], [ 7, %reset ]
  %wide.b = zext i32 %b to i64
  call void @use64(i64 %wide.b)
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
out:
  ret void
}

; Clearing the first arm of %late kills the cycle. The second arm must not lose its store as well.
; CHECK-LABEL: @a_cycle_dies_between_two_arms(
; CHECK: store i32 %wide, ptr %p
; CHECK-NOT: phi i32 [ %early
define void @a_cycle_dies_between_two_arms(ptr %p, i1 %c, i8 %x) {
top:
  br label %head
head:
  %early = phi i32 [ 0, %top ], [ %late, %meet ]
  br i1 %c, label %meet, label %work
work:
  %wide = zext i8 %x to i32
  store i32 %wide, ptr %p
  br label %meet
meet:
  %way = phi i32 [ 23, %head ], [ 1, %work ]
  %late = phi i32 [ %early, %head ], [ %wide, %work ]
  switch i32 %way, label %out [ i32 0, label %head
                                i32 23, label %use ]
use:
  %never = and i32 %late, 0
  store i32 %never, ptr %p
  br label %out
out:
  ret void
}
