; Lanes are traced to their sources and gathered again with the fewest instructions.
target datalayout = "e-p:64:64-n8:16:32:64"

; CHECK-LABEL: @moves_become_one_shuffle(
; CHECK-NEXT: shufflevector <2 x float> %b, <2 x float> %a, <2 x i32> <i32 1, i32 2>
; CHECK-NEXT: ret
define <2 x float> @moves_become_one_shuffle(<2 x float> %a, <2 x float> %b) {
  %x = extractelement <2 x float> %b, i64 1
  %y = extractelement <2 x float> %a, i64 0
  %i = insertelement <2 x float> poison, float %x, i64 0
  %r = insertelement <2 x float> %i, float %y, i64 1
  ret <2 x float> %r
}

; CHECK-LABEL: @constant_bitcast(
; CHECK-NEXT: ret i16 513
define i16 @constant_bitcast() {
  %r = bitcast <2 x i8> <i8 1, i8 2> to i16
  ret i16 %r
}

; CHECK-LABEL: @field_of_a_bitcast(
; CHECK-NEXT: extractelement <4 x i8> %v, i64 3
; CHECK-NEXT: ret
define i8 @field_of_a_bitcast(<4 x i8> %v) {
  %whole = bitcast <4 x i8> %v to i32
  %top = lshr i32 %whole, 24
  %r = trunc i32 %top to i8
  ret i8 %r
}

; CHECK-LABEL: @reversals_cancel_around_arithmetic(
; CHECK-NEXT: sub nsw <3 x i8> %a, %b
; CHECK-NEXT: ret
define <3 x i8> @reversals_cancel_around_arithmetic(<3 x i8> %a, <3 x i8> %b) {
  %x = shufflevector <3 x i8> %a, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 0>
  %y = shufflevector <3 x i8> %b, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 0>
  %d = sub nsw <3 x i8> %x, %y
  %r = shufflevector <3 x i8> %d, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 0>
  ret <3 x i8> %r
}

; CHECK-LABEL: @blend_of_two_products(
; CHECK-NEXT: mul nuw <2 x i8> %x, <i8 3, i8 8>
; CHECK-NEXT: ret
define <2 x i8> @blend_of_two_products(<2 x i8> %x) {
  %m = mul nuw nsw <2 x i8> %x, <i8 3, i8 5>
  %s = shl nuw nsw <2 x i8> %x, <i8 1, i8 3>
  %r = shufflevector <2 x i8> %m, <2 x i8> %s, <2 x i32> <i32 0, i32 3>
  ret <2 x i8> %r
}

; Lane 1 of %b may be zero.
; CHECK-LABEL: @division_stays_after_its_shuffles(
; CHECK: shufflevector
; CHECK: shufflevector
; CHECK: udiv
define <2 x i8> @division_stays_after_its_shuffles(<2 x i8> %a, <2 x i8> %b) {
  %x = shufflevector <2 x i8> %a, <2 x i8> poison, <2 x i32> zeroinitializer
  %y = shufflevector <2 x i8> %b, <2 x i8> poison, <2 x i32> zeroinitializer
  %r = udiv <2 x i8> %x, %y
  ret <2 x i8> %r
}

; The lane may be poison where the shuffle has undef.
; CHECK-LABEL: @undef_lane_is_not_free(
; CHECK: undef
; CHECK: ret
define <2 x i8> @undef_lane_is_not_free(<2 x i8> %v) {
  %r = shufflevector <2 x i8> %v, <2 x i8> undef, <2 x i32> <i32 0, i32 3>
  ret <2 x i8> %r
}

; CHECK-LABEL: @extract_of_splat_arithmetic(
; CHECK-NEXT: mul i8 %s, 9
; CHECK-NEXT: ret
define i8 @extract_of_splat_arithmetic(i8 %s, i32 %at) {
  %i = insertelement <4 x i8> poison, i8 %s, i64 0
  %splat = shufflevector <4 x i8> %i, <4 x i8> poison, <4 x i32> zeroinitializer
  %m = mul <4 x i8> %splat, splat (i8 9)
  %r = extractelement <4 x i8> %m, i32 %at
  ret i8 %r
}

; CHECK-LABEL: @insert_before_extending(
; CHECK-NEXT: insertelement <2 x i8> %v, i8 %s, i32 %at
; CHECK-NEXT: sext
; CHECK-NEXT: ret
define <2 x i32> @insert_before_extending(<2 x i8> %v, i8 %s, i32 %at) {
  %wide = sext <2 x i8> %v to <2 x i32>
  %one = sext i8 %s to i32
  %r = insertelement <2 x i32> %wide, i32 %one, i32 %at
  ret <2 x i32> %r
}

; CHECK-LABEL: @blend_by_a_cast_mask(
; CHECK: select <4 x i1> %c
; CHECK-NEXT: bitcast
; CHECK-NEXT: ret
define <2 x i16> @blend_by_a_cast_mask(<4 x i1> %c, <2 x i16> %a, <2 x i16> %b) {
  %lanes = sext <4 x i1> %c to <4 x i8>
  %mask = bitcast <4 x i8> %lanes to <2 x i16>
  %rest = xor <2 x i16> %mask, splat (i16 -1)
  %x = and <2 x i16> %a, %mask
  %y = and <2 x i16> %b, %rest
  %r = or <2 x i16> %x, %y
  ret <2 x i16> %r
}

; A select in the mask's lanes would spread poison from one byte to its neighbour.
; CHECK-LABEL: @mask_lanes_are_wider(
; CHECK-NOT: select
; CHECK: ret
define <4 x i8> @mask_lanes_are_wider(<2 x i1> %c, <4 x i8> %a, <4 x i8> %b) {
  %lanes = sext <2 x i1> %c to <2 x i16>
  %mask = bitcast <2 x i16> %lanes to <4 x i8>
  %rest = xor <4 x i8> %mask, splat (i8 -1)
  %x = and <4 x i8> %a, %mask
  %y = and <4 x i8> %b, %rest
  %r = or <4 x i8> %x, %y
  ret <4 x i8> %r
}

; CHECK-LABEL: @any_lane_is_set(
; CHECK-NEXT: @llvm.vector.reduce.or.v4i1(<4 x i1> %c)
; CHECK-NEXT: ret i1
define i1 @any_lane_is_set(<4 x i1> %c) {
  %lanes = sext <4 x i1> %c to <4 x i8>
  %whole = bitcast <4 x i8> %lanes to i32
  %r = icmp ne i32 %whole, 0
  ret i1 %r
}

; CHECK-LABEL: @splat_against_a_pattern(
; CHECK-NEXT: icmp slt i8 %s, 5
define i1 @splat_against_a_pattern(i8 %s) {
  %i = insertelement <2 x i8> poison, i8 %s, i64 0
  %splat = shufflevector <2 x i8> %i, <2 x i8> poison, <2 x i32> zeroinitializer
  %whole = bitcast <2 x i8> %splat to i16
  %r = icmp slt i16 %whole, 1285
  ret i1 %r
}

; CHECK-LABEL: @table_lookup_stays(
; CHECK-NEXT: %r = extractelement <2 x i8> <i8 3, i8 9>, i32 %at
define i8 @table_lookup_stays(i32 %at) {
  %r = extractelement <2 x i8> <i8 3, i8 9>, i32 %at
  ret i8 %r
}

; CHECK-LABEL: @unread_lane_outlives_its_shuffle(
; CHECK-NEXT: sub nuw {{.*}}<i8 4, i8 poison, i8 6>, %x
; CHECK-NEXT: ret
define <3 x i8> @unread_lane_outlives_its_shuffle(<3 x i8> %x) {
  %v = sub nuw <3 x i8> <i8 4, i8 5, i8 6>, %x
  %r = shufflevector <3 x i8> %v, <3 x i8> poison, <3 x i32> <i32 0, i32 poison, i32 2>
  ret <3 x i8> %r
}

; Each read of the extract could pick another lane, and the sum be odd.
; CHECK-LABEL: @undef_index_is_read_once(
; CHECK: extractelement
; CHECK-NEXT: ret
define i8 @undef_index_is_read_once(<4 x i8> noundef %v, i2 %at) {
  %square = mul <4 x i8> %v, %v
  %r = extractelement <4 x i8> %square, i2 %at
  ret i8 %r
}

; CHECK-LABEL: @halves_with_commuted_operands(
; CHECK-NEXT: shufflevector
; CHECK-NEXT: mul <4 x i8>
; CHECK-NEXT: ret
define <4 x i8> @halves_with_commuted_operands(<4 x i8> %v) {
  %low = shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 0, i32 1>
  %high = shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 2, i32 3>
  %k = shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 3, i32 3>
  %a = mul <2 x i8> %low, %k
  %b = mul <2 x i8> %k, %high
  %r = shufflevector <2 x i8> %a, <2 x i8> %b, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  ret <4 x i8> %r
}

; Two copies of one undef lane agree, and two undef lanes need not.
; CHECK-LABEL: @copied_undef_lane(
; CHECK-NEXT: ret <3 x i8> <i8 0, i8 0, i8 1>
define <3 x i8> @copied_undef_lane() {
  %r = shufflevector <3 x i8> <i8 1, i8 1, i8 undef>, <3 x i8> poison, <3 x i32> <i32 2, i32 2, i32 1>
  ret <3 x i8> %r
}
