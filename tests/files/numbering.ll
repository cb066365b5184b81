; Repeats of a dominating instruction go, and the one that stays keeps only shared promises.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)
declare void @use1(i1)
declare void @usep(ptr)

; CHECK-LABEL: @commuted_with_fewer_flags(
; CHECK-NEXT: %a = mul nsw i32
; CHECK-NEXT: call void @use(i32 %a)
; CHECK-NEXT: ret i32 %a
define i32 @commuted_with_fewer_flags(i32 %x, i32 %y) {
  %a = mul nuw nsw i32 %x, %y
  call void @use(i32 %a)
  %b = mul nsw i32 %y, %x
  ret i32 %b
}

; CHECK-LABEL: @swapped_compare(
; CHECK: ret i1 %a
define i1 @swapped_compare(i32 %x, i32 %y) {
  %a = icmp slt i32 %x, %y
  call void @use1(i1 %a)
  %b = icmp sgt i32 %y, %x
  ret i1 %b
}

; CHECK-LABEL: @one_offset_spelled_twice(
; CHECK: ret ptr %a
define ptr @one_offset_spelled_twice(ptr %p) {
  %a = getelementptr inbounds { i32, [4 x i16] }, ptr %p, i64 0, i32 1, i64 2
  call void @usep(ptr %a)
  %b = getelementptr inbounds i64, ptr %p, i64 1
  ret ptr %b
}

; CHECK-LABEL: @gep_without_steps(
; CHECK-NEXT: ret ptr %p
define ptr @gep_without_steps(ptr %p) {
  %a = getelementptr inbounds { i32, i32 }, ptr %p, i64 0, i32 0
  ret ptr %a
}

; CHECK-LABEL: @constants(
; CHECK-NEXT: ret i64 -6
define i64 @constants() {
  %a = mul i32 2, -3
  %b = sext i32 %a to i64
  ret i64 %b
}

; CHECK-LABEL: @range_attribute_goes(
; CHECK-NOT: range(i32 1, 5)
; CHECK: ret i32 %a
define i32 @range_attribute_goes(i32 %x) {
  %a = call range(i32 1, 5) i32 @llvm.ctpop.i32(i32 %x)
  call void @use(i32 %a)
  %b = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %b
}

; CHECK-LABEL: @equal_phis(
; CHECK: call void @use(i32 %a)
; CHECK-NEXT: ret i32 %a
define i32 @equal_phis(i1 %c, i32 %x, i32 %y) {
top:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %a = phi i32 [ %x, %top ], [ %y, %side ]
  %b = phi i32 [ %y, %side ], [ %x, %top ]
  call void @use(i32 %a)
  ret i32 %b
}

; CHECK-LABEL: @not_dominating(
; CHECK: side:
; CHECK-NEXT: udiv
; CHECK: other:
; CHECK-NEXT: udiv
define void @not_dominating(i8 %k, i32 %x, i32 %y) {
top:
  switch i8 %k, label %out [ i8 0, label %side i8 1, label %other ]
side:
  %a = udiv i32 %x, %y
  call void @use(i32 %a)
  ret void
other:
  %b = udiv i32 %x, %y
  call void @use(i32 %b)
  call void @use1(i1 true)
  ret void
out:
  ret void
}

; CHECK-LABEL: @unreachable_cycle(
; CHECK-NEXT: ret void
; CHECK-NEXT: }
define void @unreachable_cycle() {
  ret void
nowhere:
  %a = getelementptr i8, ptr %a, i64 0
  call void @usep(ptr %a)
  br label %nowhere
}
