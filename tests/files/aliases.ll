; Loads that only LLVM's alias analysis lets go, and those that must stay.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @fill(ptr) memory(argmem: write) nounwind willreturn
declare noalias ptr @allocate()
@first = global i32 0
@second = global i32 0

; CHECK-LABEL: @call_writes_another_global(
; CHECK-NOT: load
; CHECK: ret i32 %x
define i32 @call_writes_another_global(i32 %x) {
  store i32 %x, ptr @first
  call void @fill(ptr @second)
  %r = load i32, ptr @first
  ret i32 %r
}

; CHECK-LABEL: @call_may_write_it(
; CHECK: %r = load
define i32 @call_may_write_it(i32 %x, ptr %p) {
  store i32 %x, ptr @first
  call void @fill(ptr %p)
  %r = load i32, ptr @first
  ret i32 %r
}

; CHECK-LABEL: @fresh_memory(
; CHECK-NOT: load
; CHECK: ret i32 %x
define i32 @fresh_memory(i32 %x, ptr %p) {
  %fresh = call ptr @allocate()
  store i32 %x, ptr %p
  store i32 0, ptr %fresh
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @fields_of_any_two_elements(
; CHECK-NOT: load
; CHECK: ret i32 %x
define i32 @fields_of_any_two_elements(i32 %x, ptr %p, i64 %i, i64 %j) {
  %a = getelementptr inbounds [2 x i32], ptr %p, i64 %i, i64 0
  %b = getelementptr inbounds [2 x i32], ptr %p, i64 %j, i64 1
  store i32 %x, ptr %a
  store i32 0, ptr %b
  %r = load i32, ptr %a
  ret i32 %r
}

; CHECK-LABEL: @atomic_store_between(
; CHECK: %r = load
define i32 @atomic_store_between(i32 %x) {
  store i32 %x, ptr @first
  store atomic i32 1, ptr @second monotonic, align 4
  %r = load i32, ptr @first
  ret i32 %r
}

; CHECK-LABEL: @types_are_not_believed(
; CHECK: %r = load
define i32 @types_are_not_believed(i32 %x, ptr %p, ptr %q) {
  store i32 %x, ptr %p, !tbaa !3
  store float 0.0, ptr %q, !tbaa !4
  %r = load i32, ptr %p, !tbaa !3
  ret i32 %r
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
