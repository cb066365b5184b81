; A freeze goes when its operand is well defined, and otherwise serves all of that operand's uses.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i8)
declare void @needs(i8 noundef)

; CHECK-LABEL: @flag_is_the_only_poison(
; CHECK-NEXT: mul i8 %x, %y
; CHECK-NEXT: ret
define i8 @flag_is_the_only_poison(i8 noundef %x, i8 noundef %y) {
  %m = mul nsw i8 %x, %y
  %f = freeze i8 %m
  ret i8 %f
}

; CHECK-LABEL: @amount_may_be_too_large(
; CHECK: freeze
define i8 @amount_may_be_too_large(i8 noundef %x, i8 noundef %y) {
  %s = shl i8 %x, %y
  %f = freeze i8 %s
  ret i8 %f
}

; CHECK-LABEL: @defined_by_an_earlier_call(
; CHECK: ret i8 %x
define i8 @defined_by_an_earlier_call(i8 %x) {
  call void @needs(i8 %x)
  %f = freeze i8 %x
  ret i8 %f
}

; CHECK-LABEL: @later_call_may_not_be_reached(
; CHECK: freeze i8 %x
define void @later_call_may_not_be_reached(i8 %x) {
  %f = freeze i8 %x
  call void @use(i8 %f)
  call void @needs(i8 %x)
  ret void
}

; CHECK-LABEL: @one_choice_for_all_uses(
; CHECK-NEXT: call void @use(i8 0)
; CHECK-NEXT: ret i8 0
define i8 @one_choice_for_all_uses() {
  %f = freeze i8 undef
  call void @use(i8 %f)
  ret i8 %f
}

; CHECK-LABEL: @holes_complete_a_splat(
; CHECK-NEXT: ret <3 x i8> splat (i8 7)
define <3 x i8> @holes_complete_a_splat() {
  %f = freeze <3 x i8> <i8 undef, i8 7, i8 poison>
  ret <3 x i8> %f
}

; CHECK-LABEL: @derived_values_share_one_freeze(
; CHECK: freeze i8 %x
; CHECK-NOT: freeze
; CHECK: ret
define i8 @derived_values_share_one_freeze(i8 %x) {
  %f = freeze i8 %x
  call void @use(i8 %f)
  %m = mul nuw i8 %x, 3
  %g = freeze i8 %m
  ret i8 %g
}

; CHECK-LABEL: @overflow_pair_is_not_frozen(
; CHECK: freeze i8
define i8 @overflow_pair_is_not_frozen(i8 %x, i8 %y) {
  %pair = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 %x, i8 %y)
  %sum = extractvalue { i8, i1 } %pair, 0
  %over = extractvalue { i8, i1 } %pair, 1
  %wide = zext i1 %over to i8
  call void @use(i8 %wide)
  %f = freeze i8 %sum
  ret i8 %f
}
