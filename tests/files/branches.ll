; Conditions of branches, switches and assumes.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)
declare void @use1(i1)
declare void @effect()

; CHECK-LABEL: @branch_on_not(
; CHECK: br i1 %x, label %no, label %yes
define void @branch_on_not(i1 %x) {
top:
  %c = xor i1 %x, true
  call void @use1(i1 %c)
  br i1 %c, label %yes, label %no
yes:
  call void @effect()
  ret void
no:
  ret void
}

; CHECK-LABEL: @and_of_nots(
; CHECK-NOT: xor
; CHECK: or i1
; CHECK-NEXT: br i1 {{.*}}, label %no, label %yes
define void @and_of_nots(i1 %x, i1 %y) {
top:
  %a = xor i1 %x, true
  %b = xor i1 %y, true
  %c = and i1 %a, %b
  br i1 %c, label %yes, label %no
yes:
  call void @effect()
  ret void
no:
  ret void
}

; CHECK-LABEL: @inverse_exists(
; CHECK: icmp
; CHECK-NOT: icmp
; CHECK: br i1 %a, label %no, label %yes
define void @inverse_exists(i32 %x) {
top:
  %a = icmp ult i32 %x, 5
  call void @use1(i1 %a)
  %c = icmp ugt i32 %x, 4
  br i1 %c, label %yes, label %no
yes:
  call void @effect()
  ret void
no:
  ret void
}

; CHECK-LABEL: @inverse_comes_later(
; CHECK: [[C:%.*]] = icmp ne i32
; CHECK: br i1 [[C]], label %right, label %left
; CHECK-NOT: icmp
; CHECK: ret i1 [[C]]
define i1 @inverse_comes_later(i32 %x, i32 %y) {
top:
  %c = icmp eq i32 %x, %y
  br i1 %c, label %left, label %right
left:
  call void @effect()
  br label %join
right:
  br label %join
join:
  %d = icmp ne i32 %x, %y
  ret i1 %d
}

; CHECK-LABEL: @operand_has_an_inverse(
; CHECK: icmp eq i32 %x, %y
; CHECK-NOT: icmp {{.*}} %x, %y
; CHECK: label %no, label %yes
define void @operand_has_an_inverse(i32 %x, i32 %y, i32 %z) {
top:
  %a = icmp eq i32 %x, %y
  call void @use1(i1 %a)
  %b = icmp ne i32 %x, %y
  %d = icmp ult i32 %z, 9
  %c = or i1 %b, %d
  br i1 %c, label %yes, label %no
yes:
  call void @effect()
  ret void
no:
  ret void
}

; CHECK-LABEL: @neither_can_flip(
; CHECK: call void @use1(i1 %c)
; CHECK-NOT: ret i1 %c
; CHECK: }
define i1 @neither_can_flip(i32 %x, i32 %y) {
  %c = icmp eq i32 %x, %y
  call void @use1(i1 %c)
  %d = icmp ne i32 %x, %y
  ret i1 %d
}

; CHECK-LABEL: @equal_successors(
; CHECK-NOT: icmp
; CHECK-NOT: br
; CHECK: ret void
define void @equal_successors(i32 %x) {
top:
  %c = icmp eq i32 %x, 3
  br i1 %c, label %next, label %next
next:
  ret void
}

; CHECK-LABEL: @switch_on_offset_extension(
; CHECK: top:
; CHECK-NEXT: switch i8 %x
; CHECK-NEXT: i8 -56, label %one
; CHECK-NEXT: i8 0, label %two
define i32 @switch_on_offset_extension(i8 %x) {
top:
  %w = zext i8 %x to i32
  %s = sub i32 300, %w
  switch i32 %s, label %rest [ i32 100, label %one i32 300, label %two ]
one:
  ret i32 10
two:
  ret i32 20
rest:
  ret i32 30
}

; No i8 extends to 256, so that case must not become the case 0.
; CHECK-LABEL: @case_out_of_range(
; CHECK: switch i8 %x, label %rest [
; CHECK-NEXT: i8 1, label %one
; CHECK-NEXT: ]
define i32 @case_out_of_range(i8 %x) {
top:
  %s = zext i8 %x to i32
  switch i32 %s, label %rest [ i32 1, label %one i32 256, label %two ]
one:
  ret i32 10
two:
  ret i32 20
rest:
  ret i32 30
}

; CHECK-LABEL: @switch_on_lossless_shift(
; CHECK: switch i32 %x
; CHECK-NEXT: i32 -2, label %one
; CHECK-NEXT: i32 3, label %two
define i32 @switch_on_lossless_shift(i32 %x) {
top:
  %s = shl nsw i32 %x, 2
  switch i32 %s, label %rest [ i32 -8, label %one i32 12, label %two ]
one:
  ret i32 10
two:
  ret i32 20
rest:
  ret i32 30
}

; CHECK-LABEL: @switch_on_lossy_shift(
; CHECK: switch i32 %s
define i32 @switch_on_lossy_shift(i32 %x) {
top:
  %s = shl i32 %x, 2
  switch i32 %s, label %rest [ i32 -8, label %one i32 12, label %two ]
one:
  ret i32 10
two:
  ret i32 20
rest:
  ret i32 30
}

; CHECK-LABEL: @switch_on_clamp(
; CHECK: top:
; CHECK-NEXT: switch i32 %x
define i32 @switch_on_clamp(i32 noundef %x) {
top:
  %c = icmp ult i32 %x, 9
  %s = select i1 %c, i32 %x, i32 77
  switch i32 %s, label %rest [ i32 1, label %one i32 8, label %two ]
one:
  ret i32 10
two:
  ret i32 20
rest:
  ret i32 30
}

; CHECK-LABEL: @clamp_hides_a_case(
; CHECK: switch i32 %s
define i32 @clamp_hides_a_case(i32 noundef %x) {
top:
  %c = icmp ult i32 %x, 9
  %s = select i1 %c, i32 %x, i32 77
  switch i32 %s, label %rest [ i32 1, label %one i32 9, label %two ]
one:
  ret i32 10
two:
  ret i32 20
rest:
  ret i32 30
}

; CHECK-LABEL: @idle_assumes(
; CHECK-NEXT: assume(i1 %x)
; CHECK-NEXT: @effect
; CHECK-NEXT: assume(i1 %y)
; CHECK-NEXT: ret void
define void @idle_assumes(i1 %x, i1 %y) {
  call void @llvm.assume(i1 true)
  call void @llvm.assume(i1 %x)
  call void @effect()
  call void @llvm.assume(i1 %x)
  call void @llvm.assume(i1 %y)
  ret void
}

; CHECK-LABEL: @untaken_edge(
; CHECK-NOT: mul
; CHECK-NOT: phi
; CHECK: ret i32 %x
define i32 @untaken_edge(i32 %x) {
top:
  br i1 false, label %left, label %right
left:
  %m = mul i32 %x, %x
  call void @use(i32 %m)
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ %m, %left ], [ %x, %right ]
  ret i32 %p
}
