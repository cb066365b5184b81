; Reductions, and vectors whose length is not known.

; CHECK-LABEL: @halves_first(
; CHECK-NEXT: reduce.add.v4i16(<4 x i16> %v)
; CHECK-NEXT: ret
define i16 @halves_first(<4 x i16> %v) {
  %high = shufflevector <4 x i16> %v, <4 x i16> poison, <2 x i32> <i32 2, i32 3>
  %low = shufflevector <4 x i16> %v, <4 x i16> poison, <2 x i32> <i32 0, i32 1>
  %both = add nsw <2 x i16> %high, %low
  %r = call i16 @llvm.vector.reduce.add.v2i16(<2 x i16> %both)
  ret i16 %r
}

; CHECK-LABEL: @shuffle_ladder(
; CHECK-NEXT: reduce.xor.v4i16(<4 x i16> %v)
; CHECK-NEXT: ret
define i16 @shuffle_ladder(<4 x i16> %v) {
  %high = shufflevector <4 x i16> %v, <4 x i16> poison, <4 x i32> <i32 2, i32 3, i32 poison, i32 poison>
  %two = xor <4 x i16> %v, %high
  %second = shufflevector <4 x i16> %two, <4 x i16> poison, <4 x i32> <i32 1, i32 poison, i32 poison, i32 poison>
  %one = xor <4 x i16> %two, %second
  %r = extractelement <4 x i16> %one, i64 0
  ret i16 %r
}

; CHECK-LABEL: @two_reductions(
; CHECK-NEXT: or <4 x i16>
; CHECK-NEXT: reduce.or.v4i16
; CHECK-NEXT: ret
define i16 @two_reductions(<4 x i16> %v, <4 x i16> %w) {
  %a = call i16 @llvm.vector.reduce.or.v4i16(<4 x i16> %v)
  %b = call i16 @llvm.vector.reduce.or.v4i16(<4 x i16> %w)
  %r = or i16 %a, %b
  ret i16 %r
}

; CHECK-LABEL: @sum_of_a_splat(
; CHECK-NEXT: mul i16 %x, 3
; CHECK-NEXT: ret
define i16 @sum_of_a_splat(i16 %x) {
  %one = insertelement <3 x i16> poison, i16 %x, i64 0
  %all = shufflevector <3 x i16> %one, <3 x i16> poison, <3 x i32> zeroinitializer
  %r = call i16 @llvm.vector.reduce.add.v3i16(<3 x i16> %all)
  ret i16 %r
}

; CHECK-LABEL: @a_lane_twice(
; CHECK-NEXT: shufflevector
; CHECK-NEXT: reduce.add.v5i16
define i16 @a_lane_twice(<4 x i16> %v) {
  %s = shufflevector <4 x i16> %v, <4 x i16> poison, <5 x i32> <i32 0, i32 1, i32 2, i32 3, i32 3>
  %r = call i16 @llvm.vector.reduce.add.v5i16(<5 x i16> %s)
  ret i16 %r
}

; CHECK-LABEL: @range_of_a_sum(
; CHECK-NEXT: ret i1 true
define i1 @range_of_a_sum(<4 x i8> %v) {
  %w = zext <4 x i8> %v to <4 x i16>
  %s = call i16 @llvm.vector.reduce.add.v4i16(<4 x i16> %w)
  %r = icmp ule i16 %s, 1020
  ret i1 %r
}

; CHECK-LABEL: @scalable(
; CHECK-NEXT: add <vscale x 4 x i32> %x, splat (i32 7)
; CHECK-NEXT: ret
define <vscale x 4 x i32> @scalable(<vscale x 4 x i32> %x) {
  %a = add <vscale x 4 x i32> %x, splat (i32 3)
  %r = add <vscale x 4 x i32> %a, splat (i32 4)
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: @scalable_lane_past_the_least(
; CHECK-NEXT: %r = extractelement
define i32 @scalable_lane_past_the_least(<vscale x 4 x i32> %x) {
  %r = extractelement <vscale x 4 x i32> %x, i64 7
  ret i32 %r
}

; CHECK-LABEL: @scalable_store_may_be_longer(
; CHECK: %r = load i32
define i32 @scalable_store_may_be_longer(<vscale x 4 x i32> %x, ptr %p) {
  %far = getelementptr i8, ptr %p, i64 16
  store i32 1, ptr %far
  store <vscale x 4 x i32> %x, ptr %p
  %r = load i32, ptr %far
  ret i32 %r
}
