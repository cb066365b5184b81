; Bit counts, reversals, funnel shifts and rotates.

; CHECK-LABEL: @ctpop_of_bswap(
; CHECK-NEXT: @llvm.ctpop.i32(i32 %x)
; CHECK-NEXT: ret
define i32 @ctpop_of_bswap(i32 %x) {
  %a = call i32 @llvm.bswap.i32(i32 %x)
  %r = call i32 @llvm.ctpop.i32(i32 %a)
  ret i32 %r
}

; CHECK-LABEL: @ctpop_of_lossy_shift(
; CHECK-NEXT: %a = shl i32 %x, %n
; CHECK-NEXT: %r = call i32 @llvm.ctpop.i32(i32 %a)
; CHECK-NEXT: ret i32 %r
define i32 @ctpop_of_lossy_shift(i32 %x, i32 %n) {
  %a = shl i32 %x, %n
  %r = call i32 @llvm.ctpop.i32(i32 %a)
  ret i32 %r
}

; CHECK-LABEL: @cttz_by_ctpop(
; CHECK-NEXT: @llvm.cttz.i32(i32 %x, i1 false)
; CHECK-NEXT: ret
define i32 @cttz_by_ctpop(i32 %x) {
  %d = add i32 %x, -1
  %n = xor i32 %x, -1
  %a = and i32 %d, %n
  %r = call i32 @llvm.ctpop.i32(i32 %a)
  ret i32 %r
}

; CHECK-LABEL: @guarded_count(
; CHECK-NEXT: @llvm.ctlz.i32(i32 %x, i1 false)
; CHECK-NEXT: ret
define i32 @guarded_count(i32 %x) {
  %z = icmp eq i32 %x, 0
  %c = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %r = select i1 %z, i32 32, i32 %c
  ret i32 %r
}

; CHECK-LABEL: @ctlz_of_bitreverse(
; CHECK-NEXT: @llvm.cttz.i8(i8 %x, i1 false)
; CHECK-NEXT: ret
define i8 @ctlz_of_bitreverse(i8 %x) {
  %a = call i8 @llvm.bitreverse.i8(i8 %x)
  %r = call i8 @llvm.ctlz.i8(i8 %a, i1 false)
  ret i8 %r
}

; CHECK-LABEL: @bswap_around_xor(
; CHECK-NEXT: xor i32 %x, 16777216
; CHECK-NEXT: ret
define i32 @bswap_around_xor(i32 %x) {
  %a = call i32 @llvm.bswap.i32(i32 %x)
  %b = xor i32 %a, 1
  %r = call i32 @llvm.bswap.i32(i32 %b)
  ret i32 %r
}

; CHECK-LABEL: @bswap_written_out(
; CHECK-NEXT: @llvm.bswap.i32(i32 %x)
; CHECK-NEXT: ret
define i32 @bswap_written_out(i32 %x) {
  %a = shl i32 %x, 24
  %m = and i32 %x, 65280
  %b = shl i32 %m, 8
  %s = lshr i32 %x, 8
  %c = and i32 %s, 65280
  %d = lshr i32 %x, 24
  %e = or i32 %a, %c
  %f = or i32 %d, %e
  %r = or i32 %f, %b
  ret i32 %r
}

; CHECK-LABEL: @rotate_by_constant(
; CHECK-NEXT: @llvm.fshl.i32(i32 %x, i32 %x, i32 5)
; CHECK-NEXT: ret
define i32 @rotate_by_constant(i32 noundef %x) {
  %a = shl i32 %x, 5
  %b = lshr i32 %x, 27
  %r = or i32 %b, %a
  ret i32 %r
}

; CHECK-LABEL: @shifts_that_leave_a_gap(
; CHECK-NEXT: shl
; CHECK-NEXT: lshr
; CHECK-NEXT: or
; CHECK-NEXT: ret
define i32 @shifts_that_leave_a_gap(i32 %x) {
  %a = shl i32 %x, 5
  %b = lshr i32 %x, 28
  %r = or i32 %b, %a
  ret i32 %r
}

; CHECK-LABEL: @rotate_by_masked_amounts(
; CHECK-NEXT: @llvm.fshr.i32(i32 %x, i32 %x, i32 %n)
; CHECK-NEXT: ret
define i32 @rotate_by_masked_amounts(i32 noundef %x, i32 %n) {
  %m = sub i32 0, %n
  %i = and i32 %n, 31
  %j = and i32 %m, 31
  %a = lshr i32 %x, %i
  %b = shl i32 %x, %j
  %r = or i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @mask_is_no_remainder_at_this_width(
; CHECK-NEXT: %i = and i24 %n, 23
; CHECK-NEXT: %r = call i24 @llvm.fshl.i24(i24 %x, i24 %x, i24 %i)
; CHECK-NEXT: ret i24 %r
define i24 @mask_is_no_remainder_at_this_width(i24 %x, i24 %n) {
  %i = and i24 %n, 23
  %r = call i24 @llvm.fshl.i24(i24 %x, i24 %x, i24 %i)
  ret i24 %r
}

; CHECK-LABEL: @funnel_by_variable(
; CHECK-NEXT: @llvm.fshl.i64(i64 %x, i64 %y, i64 %n)
; CHECK-NEXT: ret
define i64 @funnel_by_variable(i64 %x, i64 %y, i64 %n) {
  %m = sub i64 64, %n
  %a = shl i64 %x, %n
  %b = lshr i64 %y, %m
  %r = or i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: @rotate_and_back(
; CHECK-NEXT: ret i16 %x
define i16 @rotate_and_back(i16 noundef %x, i16 noundef %n) {
  %a = call i16 @llvm.fshl.i16(i16 %x, i16 %x, i16 %n)
  %r = call i16 @llvm.fshr.i16(i16 %a, i16 %a, i16 %n)
  ret i16 %r
}

; CHECK-LABEL: @swap_into_the_high_half(
; CHECK-NEXT: zext i32 %x to i64
; CHECK-NEXT: @llvm.bswap.i64
; CHECK-NEXT: ret
define i64 @swap_into_the_high_half(i32 %x) {
  %swapped = call i32 @llvm.bswap.i32(i32 %x)
  %wide = zext i32 %swapped to i64
  %r = shl i64 %wide, 32
  ret i64 %r
}
