; Pointers that cannot be null, and stack slots that hold a constant.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @take(ptr)
@table = constant [4 x i32] [i32 3, i32 9, i32 4, i32 77], align 4
@variable = global [4 x i32] zeroinitializer, align 4

; CHECK-LABEL: @nonnull_argument(
; CHECK-NEXT: call void @take(ptr nonnull %p)
define void @nonnull_argument(i1 %c, ptr %p) {
  %chosen = select i1 %c, ptr %p, ptr null
  call void @take(ptr nonnull %chosen)
  ret void
}

; CHECK-LABEL: @nonnull_result(
; CHECK-NOT: select
; CHECK: ret
define nonnull ptr @nonnull_result(i1 %c, ptr %p, i64 %i) {
  %chosen = select i1 %c, ptr null, ptr %p
  %moved = getelementptr inbounds i8, ptr %chosen, i64 %i
  ret ptr %moved
}

; CHECK-LABEL: @moved_away_from_null(
; CHECK: select
define nonnull ptr @moved_away_from_null(i1 %c, ptr %p, i64 %i) {
  %chosen = select i1 %c, ptr null, ptr %p
  %moved = getelementptr i8, ptr %chosen, i64 %i
  ret ptr %moved
}

; CHECK-LABEL: @argument_may_be_null(
; CHECK: select
define void @argument_may_be_null(i1 %c, ptr %p) {
  %chosen = select i1 %c, ptr %p, ptr null
  call void @take(ptr noundef dereferenceable_or_null(4) %chosen)
  ret void
}

; CHECK-LABEL: @copy_of_a_constant(
; CHECK-NEXT: getelementptr inbounds i32, ptr @table, i64 %i
; CHECK-NEXT: load
; CHECK-NEXT: ret
define i32 @copy_of_a_constant(i64 %i) {
  %slot = alloca [4 x i32], align 4
  call void @llvm.lifetime.start(ptr %slot)
  call void @llvm.memcpy(ptr %slot, ptr @table, i64 16, i1 false)
  %at = getelementptr inbounds i32, ptr %slot, i64 %i
  %r = load i32, ptr %at
  call void @llvm.lifetime.end(ptr %slot)
  ret i32 %r
}

; CHECK-LABEL: @copies_that_must_stay(
; CHECK-COUNT-4: alloca
define i32 @copies_that_must_stay(i64 %i, i64 %j) {
  %of_variable = alloca [4 x i32], align 4
  %written = alloca [4 x i32], align 4
  %more_aligned = alloca [4 x i32], align 16
  %passed_on = alloca [4 x i32], align 4
  call void @llvm.memcpy(ptr %of_variable, ptr @variable, i64 16, i1 false)
  call void @llvm.memcpy(ptr %written, ptr @table, i64 16, i1 false)
  call void @llvm.memcpy(ptr %more_aligned, ptr @table, i64 16, i1 false)
  call void @llvm.memcpy(ptr %passed_on, ptr @table, i64 16, i1 false)
  call void @take(ptr %passed_on)
  %any = getelementptr inbounds i32, ptr %written, i64 %j
  store i32 0, ptr %any
  %pa = getelementptr inbounds i32, ptr %of_variable, i64 %i
  %pb = getelementptr inbounds i32, ptr %written, i64 %i
  %pc = getelementptr inbounds i32, ptr %more_aligned, i64 %i
  %a = load i32, ptr %pa
  %b = load i32, ptr %pb
  %c = load i32, ptr %pc, align 16
  %ab = add i32 %a, %b
  %r = add i32 %ab, %c
  ret i32 %r
}

; The second entry is no constant that a pointer can be, but it is not null either.
@words = constant [2 x i64] [i64 0, i64 5]
; CHECK-LABEL: @pointer_from_a_table_of_integers(
; CHECK: load ptr
define i1 @pointer_from_a_table_of_integers(i64 %i) {
  %at = getelementptr inbounds i64, ptr @words, i64 %i
  %p = load ptr, ptr %at
  %r = icmp eq ptr %p, null
  ret i1 %r
}
