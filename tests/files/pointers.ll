; Address arithmetic and pointer compares.

; CHECK-LABEL: @constant_steps(
; CHECK-NEXT: getelementptr i8, ptr %p, i64 17
; CHECK-NEXT: ret
define ptr @constant_steps(ptr %p) {
  %a = getelementptr i32, ptr %p, i64 3
  %r = getelementptr i8, ptr %a, i64 5
  ret ptr %r
}

; CHECK-LABEL: @there_and_back(
; CHECK-NEXT: ret ptr %p
define ptr @there_and_back(ptr %p, i64 %i) {
  %a = getelementptr i32, ptr %p, i64 %i
  %n = sub i64 0, %i
  %r = getelementptr i32, ptr %a, i64 %n
  ret ptr %r
}

; CHECK-LABEL: @shift_into_scale(
; CHECK-NEXT: getelementptr {{.*}}, ptr %p, i64 %i
; CHECK-NEXT: ret
define ptr @shift_into_scale(ptr %p, i64 %i) {
  %s = shl i64 %i, 2
  %r = getelementptr i8, ptr %p, i64 %s
  ret ptr %r
}

; CHECK-LABEL: @exact_division_undone(
; CHECK-NEXT: getelementptr i8, ptr %p, i64 %i
; CHECK-NEXT: ret
define ptr @exact_division_undone(ptr %p, i64 %i) {
  %s = sdiv exact i64 %i, 12
  %r = getelementptr [3 x i32], ptr %p, i64 %s
  ret ptr %r
}

; CHECK-LABEL: @rounding_division(
; CHECK-NEXT: %s = sdiv i64 %i, 12
; CHECK-NEXT: %r = getelementptr [3 x i32], ptr %p, i64 %s
; CHECK-NEXT: ret ptr %r
define ptr @rounding_division(ptr %p, i64 %i) {
  %s = sdiv i64 %i, 12
  %r = getelementptr [3 x i32], ptr %p, i64 %s
  ret ptr %r
}

; CHECK-LABEL: @difference(
; CHECK-NEXT: shl i64 %i, 2
; CHECK-NEXT: ret
define i64 @difference(ptr %p, i64 %i) {
  %q = getelementptr i32, ptr %p, i64 %i
  %a = ptrtoint ptr %q to i64
  %b = ptrtoint ptr %p to i64
  %r = sub i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: @integer_round_trip(
; CHECK-NEXT: ret i64 %x
define i64 @integer_round_trip(i64 %x) {
  %p = inttoptr i64 %x to ptr
  %r = ptrtoint ptr %p to i64
  ret i64 %r
}

; CHECK-LABEL: @pointer_round_trip_changes_provenance(
; CHECK-NEXT: %a = ptrtoint ptr %p to i64
; CHECK-NEXT: %r = inttoptr i64 %a to ptr
; CHECK-NEXT: ret ptr %r
define ptr @pointer_round_trip_changes_provenance(ptr %p) {
  %a = ptrtoint ptr %p to i64
  %r = inttoptr i64 %a to ptr
  ret ptr %r
}

; CHECK-LABEL: @equal_address_is_another_pointer(
; CHECK-NEXT: %a = ptrtoint ptr %p to i64
; CHECK-NEXT: %b = ptrtoint ptr %q to i64
; CHECK-NEXT: %d = sub i64 %b, %a
; CHECK-NEXT: %r = getelementptr i8, ptr %p, i64 %d
; CHECK-NEXT: ret ptr %r
define ptr @equal_address_is_another_pointer(ptr %p, ptr %q) {
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %q to i64
  %d = sub i64 %b, %a
  %r = getelementptr i8, ptr %p, i64 %d
  ret ptr %r
}

; CHECK-LABEL: @order_in_bounds(
; CHECK-NEXT: icmp {{slt i64 %i, %j|sgt i64 %j, %i}}
; CHECK-NEXT: ret
define i1 @order_in_bounds(ptr %p, i64 %i, i64 %j) {
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  %r = icmp ult ptr %a, %b
  ret i1 %r
}

; CHECK-LABEL: @order_that_may_wrap(
; CHECK-NEXT: %a = getelementptr i32, ptr %p, i64 %i
; CHECK-NEXT: %b = getelementptr i32, ptr %p, i64 %j
; CHECK-NEXT: %r = icmp ult ptr %a, %b
; CHECK-NEXT: ret i1 %r
define i1 @order_that_may_wrap(ptr %p, i64 %i, i64 %j) {
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i32, ptr %p, i64 %j
  %r = icmp ult ptr %a, %b
  ret i1 %r
}

; CHECK-LABEL: @compare_addresses(
; CHECK-NEXT: icmp eq ptr
; CHECK-NEXT: ret
define i1 @compare_addresses(ptr %p, ptr %q) {
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %q to i64
  %r = icmp eq i64 %a, %b
  ret i1 %r
}
