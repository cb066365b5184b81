; Work on bits, lanes or provenance that nothing reads goes away.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i32)
declare void @use8(i8)

; CHECK-LABEL: @mask_under_two_narrow_users(
; CHECK-NEXT: %p = mul i32 %x, %y
define void @mask_under_two_narrow_users(i32 %x, i32 %y) {
  %m = and i32 %x, 65535
  %p = mul nuw i32 %m, %y
  %low = trunc i32 %p to i8
  call void @use8(i8 %low)
  %field = and i32 %p, 3840
  call void @use(i32 %field)
  ret void
}

; CHECK-LABEL: @one_user_reads_it_all(
; CHECK: and i32 %x, 65535
define i32 @one_user_reads_it_all(i32 %x, i32 %y) {
  %m = and i32 %x, 65535
  %p = mul i32 %m, %y
  %low = trunc i32 %p to i8
  call void @use8(i8 %low)
  ret i32 %p
}

; CHECK-LABEL: @mask_around_a_loop(
; CHECK-NOT: and i32
; CHECK: ret
define i8 @mask_around_a_loop(i32 %k, i1 %more) {
entry:
  br label %loop
loop:
  %hash = phi i32 [ 1, %entry ], [ %masked, %loop ]
  %mixed = mul i32 %hash, %k
  %masked = and i32 %mixed, 4095
  br i1 %more, label %loop, label %out
out:
  %r = trunc i32 %hash to i8
  ret i8 %r
}

; The flag two steps up spoke of the bits that the mask cleared.
; CHECK-LABEL: @flags_go_along_the_way(
; CHECK-NOT: nuw
; CHECK: ret
define i32 @flags_go_along_the_way(i32 %x, i32 %y, i32 %z) {
  %m = and i32 %x, 255
  %t = xor i32 %m, %y
  %s = add nuw i32 %t, %z
  %r = and i32 %s, 15
  ret i32 %r
}

; CHECK-LABEL: @divisor_is_read_whole(
; CHECK: or i32 %y, 256
define i8 @divisor_is_read_whole(i32 %x, i32 %y) {
  %d = or i32 %y, 256
  %q = udiv i32 %x, %d
  %r = trunc i32 %q to i8
  ret i8 %r
}

; CHECK-LABEL: @unread_lane_keeps_the_flag(
; CHECK: add nsw <3 x i8> %x, <i8 poison, i8 5, i8 6>
define <3 x i8> @unread_lane_keeps_the_flag(<3 x i8> %x) {
  %v = add nsw <3 x i8> %x, <i8 4, i8 5, i8 6>
  %r = shufflevector <3 x i8> %v, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 1>
  ret <3 x i8> %r
}

; CHECK-LABEL: @divisor_keeps_its_lanes(
; CHECK: <i8 3, i8 7>
define <2 x i8> @divisor_keeps_its_lanes(<2 x i8> %x) {
  %v = udiv <2 x i8> %x, <i8 3, i8 7>
  %r = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> zeroinitializer
  ret <2 x i8> %r
}

; CHECK-LABEL: @unread_insert_behind_a_phi(
; CHECK-NOT: insertelement
; CHECK: ret
define float @unread_insert_behind_a_phi(<4 x float> %v, <4 x float> %w, float %s, i1 %c) {
entry:
  br i1 %c, label %set, label %join
set:
  %i = insertelement <4 x float> %v, float %s, i64 3
  br label %join
join:
  %p = phi <4 x float> [ %i, %set ], [ %w, %entry ]
  %r = extractelement <4 x float> %p, i64 1
  ret float %r
}

; CHECK-LABEL: @only_the_address_is_compared(
; CHECK-NOT: inttoptr
; CHECK: ret
define i1 @only_the_address_is_compared(ptr %x, ptr %y, ptr %z, i1 %c) {
  %i = ptrtoint ptr %x to i64
  %p = inttoptr i64 %i to ptr
  %s = select i1 %c, ptr %p, ptr %y
  %r = icmp ult ptr %s, %z
  ret i1 %r
}

; CHECK-LABEL: @provenance_is_read(
; CHECK: inttoptr
define i8 @provenance_is_read(ptr %x, ptr %y, i1 %c) {
  %i = ptrtoint ptr %x to i64
  %p = inttoptr i64 %i to ptr
  %s = select i1 %c, ptr %p, ptr %y
  %r = load i8, ptr %s
  ret i8 %r
}

; CHECK-LABEL: @lane_is_poison_anyway(
; CHECK-NEXT: mul <2 x i8> %v,
define <2 x i8> @lane_is_poison_anyway(<2 x i8> %v, i8 %s) {
  %i = insertelement <2 x i8> %v, i8 %s, i64 1
  %r = mul <2 x i8> %i, <i8 9, i8 poison>
  ret <2 x i8> %r
}

; The shift becomes logical and stays exact, so the pair still folds.
; CHECK-LABEL: @exact_shift_with_unread_sign(
; CHECK-NEXT: shl i32 %x, 2
; CHECK-NEXT: ret
define i32 @exact_shift_with_unread_sign(i32 %x) {
  %a = ashr exact i32 %x, 1
  %r = shl i32 %a, 3
  ret i32 %r
}
