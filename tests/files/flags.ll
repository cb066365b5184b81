; Flags are set where facts that hold at every use prove them.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)

; CHECK-LABEL: @sum_of_bytes(
; CHECK: add nuw nsw i32
define i32 @sum_of_bytes(i32 range(i32 0, 256) %a, i32 range(i32 0, 256) %b) {
  %r = add i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @sum_may_wrap(
; CHECK: add i32
define i32 @sum_may_wrap(i32 %a, i32 range(i32 0, 256) %b) {
  %r = add i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @bounded_counter(
; CHECK: %next = add nuw nsw i32 %i, 4
; CHECK: lshr exact i32 %i, 2
define void @bounded_counter() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 4
  %word = lshr i32 %i, 2
  call void @use(i32 %word)
  %more = icmp ult i32 %next, 1000
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @step_forward_in_bounds(
; CHECK: getelementptr inbounds nuw
define ptr @step_forward_in_bounds(ptr %p, i64 range(i64 0, 100) %i) {
  %r = getelementptr inbounds i32, ptr %p, i64 %i
  ret ptr %r
}

; CHECK-LABEL: @step_either_way(
; CHECK: getelementptr inbounds i32
define ptr @step_either_way(ptr %p, i64 %i) {
  %r = getelementptr inbounds i32, ptr %p, i64 %i
  ret ptr %r
}
