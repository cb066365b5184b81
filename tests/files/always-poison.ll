; Code that is always poison is left alone, unless LLVM folds it too.
declare void @effect()

; CHECK-LABEL: @overflowing_sum(
; CHECK: add {{.*}}nsw i32 %big, 1073741824
define i32 @overflowing_sum(i32 range(i32 1073741824, 2000000000) %big) {
  %sum = add nsw i32 %big, 1073741824
  ret i32 %sum
}

; CHECK-LABEL: @overflowing_constants(
; CHECK-NEXT: ret i32 -2147483648
define i32 @overflowing_constants() {
  %sum = add nsw i32 2147483647, 1
  ret i32 %sum
}

; CHECK-LABEL: @overflowing_lanes(
; CHECK-NEXT: ret i8 -128
define i8 @overflowing_lanes(i8 %x) {
  %vector = insertelement <2 x i8> <i8 127, i8 0>, i8 %x, i32 1
  %sum = add nsw <2 x i8> %vector, splat (i8 1)
  %lane = extractelement <2 x i8> %sum, i32 0
  ret i8 %lane
}

; CHECK-LABEL: @overflowing_arm(
; CHECK: %product = mul nsw i32 %x, 70000
; CHECK: select i1 %big, i32 %product, i32 %y
define i32 @overflowing_arm(i32 noundef %x, i32 %y) {
  %big = icmp sgt i32 %x, 70000
  %product = mul nsw i32 %x, 70000
  %r = select i1 %big, i32 %product, i32 %y
  ret i32 %r
}

; CHECK-LABEL: @overflowing_edge(
; CHECK: phi i32 [ %product, %left ], [ 5, %entry ]
define i32 @overflowing_edge(i32 noundef %x) {
entry:
  %big = icmp sgt i32 %x, 70000
  br i1 %big, label %left, label %join
left:
  call void @effect()
  %product = mul nsw i32 %x, 70000
  br label %join
join:
  %r = phi i32 [ %product, %left ], [ 5, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @long_shift_under_a_branch(
; CHECK: shl i32 %x, %n
define i32 @long_shift_under_a_branch(i32 %x, i32 %n) {
  %long = icmp ugt i32 %n, 31
  br i1 %long, label %left, label %right
left:
  %shifted = shl i32 %x, %n
  ret i32 %shifted
right:
  ret i32 0
}

; CHECK-LABEL: @long_shift(
; CHECK-NEXT: ret i32 poison
define i32 @long_shift(i32 %x, i32 %n) {
  %long = or i32 %n, 32
  %shifted = shl i32 %x, %long
  %sum = add i32 %shifted, %x
  ret i32 %sum
}

; CHECK-LABEL: @division_by_zero(
; CHECK-NEXT: ret i32 poison
define i32 @division_by_zero(i32 %x) {
  %quotient = udiv i32 %x, 0
  ret i32 %quotient
}
