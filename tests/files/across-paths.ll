; Like instructions on different paths, hoisted above the branch or sunk below the phi.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)
declare void @usep(ptr)
declare void @effect()
declare i32 @source()

; CHECK-LABEL: @hoisted_with_its_users(
; CHECK: top:
; CHECK-NEXT: %a = mul nsw i32
; CHECK-NEXT: xor i32
; CHECK-NEXT: br i1
; CHECK-NOT: mul
; CHECK-NOT: xor
define void @hoisted_with_its_users(i1 %c, i32 %x, i32 %y) {
top:
  br i1 %c, label %left, label %right
left:
  %a = mul nuw nsw i32 %x, %y
  %u = xor i32 %a, 5
  call void @use(i32 %u)
  br label %join
right:
  call void @effect()
  %b = mul nsw i32 %y, %x
  %v = xor i32 %b, 5
  call void @use(i32 %v)
  br label %join
join:
  ret void
}

; CHECK-LABEL: @one_path_does_without(
; CHECK: top:
; CHECK-NEXT: br i1
; CHECK: mul
; CHECK: mul
define void @one_path_does_without(i1 %c, i1 %d, i32 %x, i32 %y) {
top:
  br i1 %c, label %left, label %right
left:
  %a = mul i32 %x, %y
  call void @use(i32 %a)
  ret void
right:
  br i1 %d, label %far, label %out
far:
  %b = mul i32 %x, %y
  call void @use(i32 %b)
  call void @effect()
  ret void
out:
  ret void
}

; The call may not return, and then nothing divides.
; CHECK-LABEL: @division_behind_call(
; CHECK: top:
; CHECK-NEXT: br i1
; CHECK: udiv
; CHECK: udiv
define void @division_behind_call(i1 %c, i32 %x, i32 %y) {
top:
  br i1 %c, label %left, label %right
left:
  %a = udiv i32 %x, %y
  call void @use(i32 %a)
  br label %join
right:
  call void @effect()
  %b = udiv i32 %x, %y
  call void @use(i32 %b)
  br label %join
join:
  ret void
}

; CHECK-LABEL: @division_on_both_paths(
; CHECK: top:
; CHECK-NEXT: udiv
; CHECK-NOT: udiv
define void @division_on_both_paths(i1 %c, i32 %x, i32 %y) {
top:
  br i1 %c, label %left, label %right
left:
  %a = udiv i32 %x, %y
  call void @use(i32 %a)
  call void @effect()
  br label %join
right:
  %b = udiv i32 %x, %y
  call void @use(i32 %b)
  br label %join
join:
  ret void
}

; CHECK-LABEL: @not_into_a_loop(
; CHECK: left:
; CHECK-NEXT: mul
; CHECK: right:
; CHECK-NEXT: mul
define void @not_into_a_loop(i8 %k, i32 %x, i32 %y) {
top:
  br label %loop
loop:
  %s = call i32 @source()
  switch i32 %s, label %loop [ i32 0, label %left i32 1, label %right ]
left:
  %a = mul i32 %x, %y
  call void @use(i32 %a)
  ret void
right:
  %b = mul i32 %x, %y
  call void @use(i32 %b)
  call void @effect()
  ret void
}

; CHECK-LABEL: @gep_keeps_the_flags_that_all_have(
; CHECK-NOT: getelementptr
; CHECK: phi i64
; CHECK-NEXT: getelementptr inbounds {{.*}}, ptr %p, i64 %
define ptr @gep_keeps_the_flags_that_all_have(i1 %c, ptr %p, i64 %i, i64 %j) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  %a = getelementptr inbounds nuw [4 x i8], ptr %p, i64 %i
  br label %join
right:
  %b = getelementptr inbounds [4 x i8], ptr %p, i64 %j
  br label %join
join:
  %r = phi ptr [ %a, %left ], [ %b, %right ]
  ret ptr %r
}

; CHECK-LABEL: @constant_offsets_stay(
; CHECK-NOT: phi i64
; CHECK: phi ptr
define ptr @constant_offsets_stay(i1 %c, ptr %p) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  %a = getelementptr i8, ptr %p, i64 8
  br label %join
right:
  %b = getelementptr i8, ptr %p, i64 24
  br label %join
join:
  %r = phi ptr [ %a, %left ], [ %b, %right ]
  ret ptr %r
}

; CHECK-LABEL: @constant_divisors_stay(
; CHECK: udiv i32 %x, 3
; CHECK: udiv i32 %x, 7
define i32 @constant_divisors_stay(i1 %c, i32 %x) {
top:
  br i1 %c, label %left, label %right
left:
  %a = udiv i32 %x, 3
  br label %join
right:
  %b = udiv i32 %x, 7
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

; CHECK-LABEL: @existing_phis_serve(
; CHECK-NOT: mul
; CHECK: join:
; CHECK: mul i32 %{{[pq]}}, %{{[pq]}}
define i32 @existing_phis_serve(i1 %c, i32 %w, i32 %x, i32 %y, i32 %z) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  %a = mul i32 %w, %x
  br label %join
right:
  %b = mul i32 %y, %z
  br label %join
join:
  %p = phi i32 [ %w, %left ], [ %y, %right ]
  %q = phi i32 [ %x, %left ], [ %z, %right ]
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  call void @use(i32 %p)
  call void @use(i32 %q)
  ret i32 %r
}

; CHECK-LABEL: @two_new_phis_do_not_pay(
; CHECK: mul
; CHECK: mul
; CHECK: phi
; CHECK-NEXT: ret
define i32 @two_new_phis_do_not_pay(i1 %c, i32 %w, i32 %x, i32 %y, i32 %z) {
top:
  br i1 %c, label %left, label %right
left:
  %a = mul i32 %w, %x
  br label %join
right:
  %b = mul i32 %y, %z
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

; CHECK-LABEL: @constant_arm_matches_sibling(
; CHECK-NOT: zext
; CHECK: phi i32
; CHECK-NEXT: zext i32 %p to i64
define i64 @constant_arm_matches_sibling(i1 %c, i32 %x) {
top:
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  %b = zext i32 %x to i64
  br label %join
join:
  %p = phi i32 [ 9, %left ], [ %x, %right ]
  %r = phi i64 [ 9, %left ], [ %b, %right ]
  call void @use(i32 %p)
  ret i64 %r
}

; CHECK-LABEL: @field_addresses_need_no_phi(
; CHECK-NOT: phi ptr [ %a
; CHECK: getelementptr i8, ptr %base, i64 8
define ptr @field_addresses_need_no_phi(i1 %c, ptr %p, ptr %q) {
top:
  br i1 %c, label %left, label %right
left:
  %a = getelementptr i8, ptr %p, i64 8
  call void @usep(ptr %a)
  br label %join
right:
  %b = getelementptr i8, ptr %q, i64 8
  call void @usep(ptr %b)
  br label %join
join:
  %base = phi ptr [ %p, %left ], [ %q, %right ]
  %r = phi ptr [ %a, %left ], [ %b, %right ]
  call void @usep(ptr %base)
  ret ptr %r
}
