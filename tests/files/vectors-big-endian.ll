; Lane 0 holds the most significant bits.
target datalayout = "E-p:64:64-n8:16:32:64"

; CHECK-LABEL: @constant_bitcast(
; CHECK-NEXT: ret i16 258
define i16 @constant_bitcast() {
  %r = bitcast <2 x i8> <i8 1, i8 2> to i16
  ret i16 %r
}

; CHECK-LABEL: @field_of_a_bitcast(
; CHECK-NEXT: extractelement <4 x i8> %v, i64 0
define i8 @field_of_a_bitcast(<4 x i8> %v) {
  %whole = bitcast <4 x i8> %v to i32
  %top = lshr i32 %whole, 24
  %r = trunc i32 %top to i8
  ret i8 %r
}

; CHECK-LABEL: @halves_in_order(
; CHECK-NEXT: bitcast i16 %x to <2 x i8>
; CHECK-NEXT: ret
define <2 x i8> @halves_in_order(i16 %x) {
  %top = lshr i16 %x, 8
  %high = trunc i16 %top to i8
  %low = trunc i16 %x to i8
  %i = insertelement <2 x i8> poison, i8 %high, i64 0
  %r = insertelement <2 x i8> %i, i8 %low, i64 1
  ret <2 x i8> %r
}

; The widening shuffle has lanes that its operand has not.
; CHECK-LABEL: @blend_with_a_widened_vector(
; CHECK: ret <4 x i8>
define <4 x i8> @blend_with_a_widened_vector(<2 x i8> %v, <4 x i8> %x) {
  %wide = shufflevector <2 x i8> %v, <2 x i8> poison, <4 x i32> <i32 0, i32 1, i32 1, i32 0>
  %sum = add <4 x i8> %x, <i8 1, i8 2, i8 3, i8 4>
  %r = shufflevector <4 x i8> %sum, <4 x i8> %wide, <4 x i32> <i32 0, i32 1, i32 6, i32 7>
  ret <4 x i8> %r
}
