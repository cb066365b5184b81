; Rules whose plain cases the facts settle first. A test turns each off, and expects a larger result.

; CHECK-LABEL: @gep-by-zero(
; CHECK-NEXT: ret ptr %p
define ptr @gep-by-zero(ptr %p, i64 %i) {
  %there = getelementptr i8, ptr %p, i64 %i
  %minus = sub i64 0, %i
  %back = getelementptr i8, ptr %there, i64 %minus
  ret ptr %back
}

; CHECK-LABEL: @range-misses-extension(
; CHECK-NEXT: ret <2 x i1> <i1 true, i1 false>
define <2 x i1> @range-misses-extension(<2 x i8> %x) {
  %wide = zext <2 x i8> %x to <2 x i16>
  %r = icmp slt <2 x i16> %wide, <i16 300, i16 -7>
  ret <2 x i1> %r
}

; CHECK-LABEL: @sum-never-overflows(
; CHECK: ret i1 false
define i1 @sum-never-overflows(i8 noundef %x, i8 noundef %y) {
  %sum = add nsw i8 %x, %y
  call void @take(i8 noundef %sum)
  %pair = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 %x, i8 %y)
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

; CHECK-LABEL: @product-never-overflows(
; CHECK: ret i1 false
define i1 @product-never-overflows(i8 noundef %x, i8 noundef %y) {
  %product = mul nsw i8 %x, %y
  call void @take(i8 noundef %product)
  %pair = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 %x, i8 %y)
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

; CHECK-LABEL: @guards_fail(
; CHECK: icmp slt <2 x i16>
; CHECK: @llvm.sadd.with.overflow
; CHECK: @llvm.smul.with.overflow
define void @guards_fail(<2 x i8> %v, i8 noundef %x, i8 noundef %y, ptr %out) {
  %wide = sext <2 x i8> %v to <2 x i16>
  store volatile <2 x i16> %wide, ptr %out
  %below = icmp slt <2 x i16> %wide, <i16 300, i16 -7>
  store volatile <2 x i1> %below, ptr %out
  %sum = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 %x, i8 %y)
  %sum.wraps = extractvalue { i8, i1 } %sum, 1
  store volatile i1 %sum.wraps, ptr %out
  %product = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 %x, i8 %y)
  %product.wraps = extractvalue { i8, i1 } %product, 1
  store volatile i1 %product.wraps, ptr %out
  ret void
}

declare void @take(i8)
