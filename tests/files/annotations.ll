; A moved or merged instruction keeps only the metadata and attributes that are known to be safe.

declare void @use(ptr)
declare void @use32(i32)

; CHECK-LABEL: @hoisted_metadata(
; CHECK-NEXT: %p = inttoptr i64 %x to ptr, !annotation !{{[0-9]+$}}
define ptr @hoisted_metadata(i64 %x, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %p = inttoptr i64 %x to ptr, !dereferenceable_or_null !{i64 4}, !nofree !{}, !unheard.of !{}, !annotation !{!"a"}
  call void @use(ptr %p)
  ret ptr null
right:
  %q = inttoptr i64 %x to ptr
  ret ptr %q
}

; CHECK-LABEL: @hoisted_attributes(
; CHECK-NEXT: %a = call i32 @llvm.ctpop.i32(i32 %x){{$}}
define i32 @hoisted_attributes(i32 %x, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %a = call i32 @llvm.ctpop.i32(i32 %x) noreturn
  call void @use32(i32 %a)
  ret i32 0
right:
  %b = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %b
}

; CHECK-LABEL: @merged_accuracy(
; CHECK-NEXT: %a = select i1 %c, float %x, float %y{{$}}
define float @merged_accuracy(i1 %c, float %x, float %y, ptr %p) {
  %a = select i1 %c, float %x, float %y, !fpmath !{float 2.5}
  store float %a, ptr %p
  %b = select i1 %c, float %x, float %y
  ret float %b
}

; CHECK-LABEL: @untouched(
; CHECK-NEXT: inttoptr i64 %x to ptr, !dereferenceable
define ptr @untouched(i64 %x) {
  %same = add i64 %x, 0
  %p = inttoptr i64 %same to ptr, !dereferenceable !{i64 4}
  ret ptr %p
}
