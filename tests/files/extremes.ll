; Minimum, maximum, absolute value and three-way compares.

; CHECK-LABEL: @minimum(
; CHECK-NEXT: @llvm.smin.i8(
; CHECK-NEXT: ret
define i8 @minimum(i8 %x, i8 %y) {
  %c = icmp sge i8 %x, %y
  %r = select i1 %c, i8 %y, i8 %x
  ret i8 %r
}

; CHECK-LABEL: @clamp_off_by_one(
; CHECK-NEXT: @llvm.umax.i8(i8 %x, i8 10)
; CHECK-NEXT: ret
define i8 @clamp_off_by_one(i8 %x) {
  %c = icmp ugt i8 %x, 9
  %r = select i1 %c, i8 %x, i8 10
  ret i8 %r
}

; CHECK-LABEL: @clamp_off_by_two(
; CHECK-NEXT: %c = icmp ugt i8 %x, 9
; CHECK-NEXT: %r = select i1 %c, i8 %x, i8 11
; CHECK-NEXT: ret i8 %r
define i8 @clamp_off_by_two(i8 %x) {
  %c = icmp ugt i8 %x, 9
  %r = select i1 %c, i8 %x, i8 11
  ret i8 %r
}

; CHECK-LABEL: @absorbs(
; CHECK-NEXT: ret i8 %x
define i8 @absorbs(i8 %x, i8 %y) {
  %a = call i8 @llvm.umax.i8(i8 %x, i8 %y)
  %r = call i8 @llvm.umin.i8(i8 %a, i8 %x)
  ret i8 %r
}

; CHECK-LABEL: @two_kinds_do_not_absorb(
; CHECK-NEXT: %a = call i8 @llvm.umax.i8(i8 %x, i8 %y)
; CHECK-NEXT: %r = call i8 @llvm.smin.i8(i8 %a, i8 %x)
; CHECK-NEXT: ret i8 %r
define i8 @two_kinds_do_not_absorb(i8 %x, i8 %y) {
  %a = call i8 @llvm.umax.i8(i8 %x, i8 %y)
  %r = call i8 @llvm.smin.i8(i8 %a, i8 %x)
  ret i8 %r
}

; CHECK-LABEL: @complements(
; CHECK-NEXT: @llvm.smin.i8(
; CHECK-NEXT: ret
define i8 @complements(i8 %x, i8 %y) {
  %a = xor i8 %x, -1
  %b = xor i8 %y, -1
  %m = call i8 @llvm.smax.i8(i8 %a, i8 %b)
  %r = xor i8 %m, -1
  ret i8 %r
}

; CHECK-LABEL: @equals_its_operand(
; CHECK-NEXT: icmp ule i8 %x, %y
; CHECK-NEXT: ret
define i1 @equals_its_operand(i8 %x, i8 %y) {
  %m = call i8 @llvm.umin.i8(i8 %x, i8 %y)
  %r = icmp eq i8 %m, %x
  ret i1 %r
}

; CHECK-LABEL: @sum_of_the_pair(
; CHECK-NEXT: add i8 {{%x, %y|%y, %x}}
; CHECK-NEXT: ret
define i8 @sum_of_the_pair(i8 %x, i8 %y) {
  %a = call i8 @llvm.smin.i8(i8 %x, i8 %y)
  %b = call i8 @llvm.smax.i8(i8 %x, i8 %y)
  %r = add i8 %a, %b
  ret i8 %r
}

; CHECK-LABEL: @abs_by_select(
; CHECK-NEXT: @llvm.abs.i8(i8 %x, i1 false)
; CHECK-NEXT: ret
define i8 @abs_by_select(i8 %x) {
  %c = icmp slt i8 %x, 1
  %n = sub i8 0, %x
  %r = select i1 %c, i8 %n, i8 %x
  ret i8 %r
}

; CHECK-LABEL: @abs_by_shift(
; CHECK-NEXT: @llvm.abs.i8(i8 %x, i1 false)
; CHECK-NEXT: ret
define i8 @abs_by_shift(i8 %x) {
  %s = ashr i8 %x, 7
  %a = xor i8 %x, %s
  %r = sub i8 %a, %s
  ret i8 %r
}

; CHECK-LABEL: @not_quite_abs(
; CHECK-NEXT: %c = icmp slt i8 %x, 2
; CHECK-NEXT: %n = sub i8 0, %x
; CHECK-NEXT: %r = select i1 %c, i8 %n, i8 %x
; CHECK-NEXT: ret i8 %r
define i8 @not_quite_abs(i8 %x) {
  %c = icmp slt i8 %x, 2
  %n = sub i8 0, %x
  %r = select i1 %c, i8 %n, i8 %x
  ret i8 %r
}

; CHECK-LABEL: @three_way(
; CHECK-NEXT: @llvm.ucmp.i8.i32(i32 %x, i32 %y)
; CHECK-NEXT: ret
define i8 @three_way(i32 %x, i32 %y) {
  %e = icmp eq i32 %x, %y
  %l = icmp ult i32 %x, %y
  %s = select i1 %l, i8 -1, i8 1
  %r = select i1 %e, i8 0, i8 %s
  ret i8 %r
}

; CHECK-LABEL: @three_way_tested(
; CHECK-NEXT: icmp sle i32 %x, %y
; CHECK-NEXT: ret
define i1 @three_way_tested(i32 %x, i32 %y) {
  %o = call i8 @llvm.scmp.i8.i32(i32 %x, i32 %y)
  %r = icmp slt i8 %o, 1
  ret i1 %r
}

; Each difference is computed without wrapping only where it is chosen.
; CHECK-LABEL: @distance_of_chosen_differences(
; CHECK-NEXT: sub nsw i8
; CHECK-NEXT: @llvm.abs.i8(i8 %{{.*}}, i1 true)
define i8 @distance_of_chosen_differences(i8 %x, i8 %y) {
  %more = icmp sgt i8 %x, %y
  %up = sub nsw i8 %x, %y
  %down = sub nsw i8 %y, %x
  %r = select i1 %more, i8 %up, i8 %down
  ret i8 %r
}

; CHECK-LABEL: @one_difference_may_wrap(
; CHECK-NOT: @llvm.abs
; CHECK: ret
define i8 @one_difference_may_wrap(i8 %x, i8 %y) {
  %more = icmp sgt i8 %x, %y
  %up = sub nsw i8 %x, %y
  %down = sub i8 %y, %x
  %r = select i1 %more, i8 %up, i8 %down
  ret i8 %r
}

; The negation with the flag is chosen under another condition, so -128 still gives -128.
; CHECK-LABEL: @flag_of_another_choice(
; CHECK-NOT: i1 true)
; CHECK: ret
define i8 @flag_of_another_choice(i8 %x, i1 %c) {
  %negative = icmp slt i8 %x, 0
  %wrapping = sub i8 0, %x
  %size = select i1 %negative, i8 %wrapping, i8 %x
  %exact = sub nsw i8 0, %x
  %other = select i1 %c, i8 %exact, i8 %x
  %r = xor i8 %size, %other
  ret i8 %r
}
