; What a region may assume, and what its result may read.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i1)
declare void @use8(i8)

; An undef arm can be any value, but not the poison of the other arm.
; CHECK-LABEL: @undef_arm_beside_a_shift(
; CHECK: select
define i8 @undef_arm_beside_a_shift(i1 %c, i8 noundef %n) {
  %s = shl i8 1, %n
  %r = select i1 %c, i8 %s, i8 undef
  ret i8 %r
}

; CHECK-LABEL: @undef_arm_beside_a_defined_value(
; CHECK-NEXT: ret i8 %x
define i8 @undef_arm_beside_a_defined_value(i1 %c, i8 noundef %x) {
  %r = select i1 %c, i8 %x, i8 undef
  ret i8 %r
}

; CHECK-LABEL: @one_lane_is_always_poison(
; CHECK-NOT: ret <2 x i1> poison
; CHECK: }
define <2 x i1> @one_lane_is_always_poison(<2 x i1> %c) {
  %s = select <2 x i1> %c, <2 x i8> splat (i8 2), <2 x i8> <i8 4, i8 -17>
  %r = icmp samesign sgt <2 x i8> splat (i8 -18), %s
  ret <2 x i1> %r
}

; CHECK-LABEL: @select_keeps_hiding_poison(
; CHECK-NEXT: select i1 %a, i1 %b, i1 false
define i1 @select_keeps_hiding_poison(i1 %a, i1 %b) {
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}

; CHECK-LABEL: @arm_keeps_its_flags(
; CHECK: %s = add nsw i8 %x, %y
; CHECK-NEXT: %r = select i1 %c, i8 %z, i8 %s
define i8 @arm_keeps_its_flags(i1 %c, i8 %x, i8 %y, i8 %z) {
  %n = xor i1 %c, true
  %s = add nsw i8 %x, %y
  %r = select i1 %n, i8 %s, i8 %z
  ret i8 %r
}

; CHECK-LABEL: @reuse_drops_a_flag(
; CHECK-NEXT: %t = sub i8 16, %x
; CHECK: %r = sub i8 %y, %t
define i8 @reuse_drops_a_flag(i8 %x, i8 %y) {
  %t = sub nuw i8 16, %x
  call void @use8(i8 %t)
  %d = add i8 %x, -16
  %r = add i8 %y, %d
  ret i8 %r
}

; CHECK-LABEL: @wide_integers(
; CHECK-NEXT: %r = shl i300 %x, 200
define i300 @wide_integers(i300 %x) {
  %a = shl i300 %x, 150
  %r = mul i300 %a, 1125899906842624
  ret i300 %r
}

; CHECK-LABEL: @counter_in_steps_of_four(
; CHECK: call void @use(i1 true)
define void @counter_in_steps_of_four(i64 %count) {
top:
  %end = shl i64 %count, 2
  br label %head
head:
  %i = phi i64 [ 0, %top ], [ %next, %body ]
  %done = icmp eq i64 %i, %end
  br i1 %done, label %out, label %body
body:
  %inside = icmp ult i64 %i, %end
  call void @use(i1 %inside)
  %next = add i64 %i, 4
  br label %head
out:
  ret void
}

; CHECK-LABEL: @counter_that_can_skip_the_end(
; CHECK: call void @use(i1 %inside)
define void @counter_that_can_skip_the_end(i64 %count) {
top:
  %end = shl i64 %count, 1
  br label %head
head:
  %i = phi i64 [ 0, %top ], [ %next, %body ]
  %done = icmp eq i64 %i, %end
  br i1 %done, label %out, label %body
body:
  %inside = icmp ult i64 %i, %end
  call void @use(i1 %inside)
  %next = add i64 %i, 4
  br label %head
out:
  ret void
}

; A compare of the counter's new value is one instruction with the decrement.
; CHECK-LABEL: @counter_keeps_its_compare(
; CHECK: icmp eq i32 %less, 0
define void @counter_keeps_its_compare(i32 %n, ptr %p) {
top:
  br label %loop
loop:
  %i = phi i32 [ %n, %top ], [ %less, %loop ]
  %stop = load volatile i1, ptr %p
  %less = add i32 %i, -1
  %zero = icmp eq i32 %less, 0
  %done = select i1 %stop, i1 true, i1 %zero
  br i1 %done, label %out, label %loop
out:
  ret void
}

; CHECK-LABEL: @order_is_known_in_its_branch(
; CHECK: call void @use8(i8 1)
define void @order_is_known_in_its_branch(i32 %x, i32 %y) {
top:
  %order = call i8 @llvm.scmp.i8.i32(i32 %x, i32 %y)
  %above = icmp sgt i8 %order, 0
  br i1 %above, label %in, label %out
in:
  call void @use8(i8 %order)
  br label %out
out:
  ret void
}

; Sample inputs dismiss lone roots, but none of these.
; CHECK-LABEL: @lone_boolean_sum(
; CHECK-NEXT: ret i1 false
define i1 @lone_boolean_sum(i1 %a) {
  %r = add i1 %a, %a
  ret i1 %r
}

; CHECK-LABEL: @lone_roots_under_equalities(
; CHECK: %next = add nuw nsw i32 %x, 1
; CHECK-NEXT: %wide = zext nneg i32 %x to i64
; CHECK-NEXT: call void @use_all(i32 %next, i64 %wide, i32 %x, i1 true)
declare void @use_all(i32, i64, i32, i1)
define void @lone_roots_under_equalities(i32 noundef %x, i32 noundef %y, i32 noundef %key) {
  %high = and i32 %x, -256
  %is_small = icmp eq i32 %high, 77056
  %mixed = xor i32 %key, %y
  %is_open = icmp eq i32 %mixed, 123456789
  %both = and i1 %is_small, %is_open
  br i1 %both, label %then, label %done
then:
  %next = add i32 %x, 1
  %wide = sext i32 %x to i64
  %masked = and i32 %x, 1048575
  %above = icmp ugt i32 %x, 77055
  call void @use_all(i32 %next, i64 %wide, i32 %masked, i1 %above)
  br label %done
done:
  ret void
}

; Only large regions remove the phi, and only small ones, which screen less, then read past the sum.
; CHECK-LABEL: @small_regions_get_a_last_turn(
; CHECK: icmp ne i8 %x, 0
define i8 @small_regions_get_a_last_turn(i8 %x, i8 %y, i8 range(i8 0, 4) %small, ptr %out) {
top:
  %sum = add i8 %x, %y
  %test = icmp ne i8 %sum, %y
  store i1 %test, ptr %out
  %square = mul i8 %sum, %sum
  store i8 %square, ptr %out
  %never = icmp ugt i8 %small, 9
  br i1 %never, label %dead, label %join
dead:
  br label %join
join:
  %result = phi i8 [ %sum, %dead ], [ 0, %top ]
  ret i8 %result
}

; CHECK-LABEL: @subtracted_constant_finds_its_twin(
; CHECK: add nsw i32 %{{.*}}, -1
; CHECK-NOT: {{add|sub}} nsw
; CHECK: ret void
define void @subtracted_constant_finds_its_twin(i32 %count, ptr %out) {
top:
  %last = sub nsw i32 %count, 1
  br label %head
head:
  %index = phi i32 [ %last, %top ], [ %next, %body ]
  %more = icmp sge i32 %index, 0
  br i1 %more, label %body, label %done
body:
  store i32 %index, ptr %out
  %next = add nsw i32 %index, -1
  br label %head
done:
  ret void
}

; CHECK-LABEL: @subtracted_constant_keeps_nuw(
; CHECK: sub nuw i32 %x, 10
define i32 @subtracted_constant_keeps_nuw(i32 %x) {
  %less = sub nuw i32 %x, 10
  ret i32 %less
}
