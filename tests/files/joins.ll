; What holds where edges meet, and after a use that must not be poison.
declare void @use(i1)
declare void @take(i32)

; CHECK-LABEL: @either_constant(
; CHECK: call void @use(i1 true)
; CHECK: call void @use(i1 %lower)
define void @either_constant(i32 %x) {
top:
  %two = icmp eq i32 %x, 2
  br i1 %two, label %meet, label %next
next:
  %six = icmp eq i32 %x, 6
  br i1 %six, label %meet, label %out
meet:
  %small = icmp ult i32 %x, 7
  call void @use(i1 %small)
  %lower = icmp ult i32 %x, 4
  call void @use(i1 %lower)
  ret void
out:
  ret void
}

; CHECK-LABEL: @below_or_equal(
; CHECK: call void @use(i1 false)
; CHECK: call void @use(i1 %signed)
define void @below_or_equal(i32 %x, i32 %y) {
top:
  %below = icmp ult i32 %x, %y
  br i1 %below, label %meet, label %next
next:
  %same = icmp eq i32 %y, %x
  br i1 %same, label %meet, label %out
meet:
  %above = icmp ugt i32 %x, %y
  call void @use(i1 %above)
  %signed = icmp sgt i32 %x, %y
  call void @use(i1 %signed)
  ret void
out:
  ret void
}

; CHECK-LABEL: @one_edge_knows_nothing(
; CHECK: call void @use(i1 %small)
define void @one_edge_knows_nothing(i32 %x, i1 %c) {
top:
  %two = icmp eq i32 %x, 2
  br i1 %two, label %meet, label %next
next:
  %six = icmp eq i32 %x, 6
  br i1 %six, label %meet, label %last
last:
  br i1 %c, label %meet, label %out
meet:
  %small = icmp ult i32 %x, 7
  call void @use(i1 %small)
  ret void
out:
  ret void
}

; CHECK-LABEL: @flags_of_a_required_value(
; CHECK: call void @use(i1 %early)
; CHECK: ret i1 true
define i1 @flags_of_a_required_value(i32 %x) {
  %early = icmp ult i32 %x, 1000000000
  call void @use(i1 %early)
  %scaled = shl nuw i32 %x, 4
  call void @take(i32 noundef %scaled)
  %late = icmp sgt i32 %x, -1
  ret i1 %late
}

; CHECK-LABEL: @flags_of_a_value_that_may_be_poison(
; CHECK: ret i1 %late
define i1 @flags_of_a_value_that_may_be_poison(i32 %x) {
  %scaled = shl nuw i32 %x, 4
  call void @take(i32 %scaled)
  %late = icmp sgt i32 %x, -1
  ret i1 %late
}

; CHECK-LABEL: @a_branch_on_one_edge_and_a_use_on_the_other(
; CHECK: ret i1 true
define i1 @a_branch_on_one_edge_and_a_use_on_the_other(i32 %x) {
top:
  %few = icmp ult i32 %x, 3
  br i1 %few, label %meet, label %work
work:
  %scaled = mul nuw i32 %x, 24
  call void @take(i32 noundef %scaled)
  br label %meet
meet:
  %positive = icmp sgt i32 %x, -1
  ret i1 %positive
}

; Later passes would not see what the edges agree on.
; CHECK-LABEL: @an_assume_of_it_stays(
; CHECK: call void @llvm.assume(i1 %small)
define void @an_assume_of_it_stays(i32 %x) {
top:
  %two = icmp eq i32 %x, 2
  br i1 %two, label %meet, label %next
next:
  %six = icmp eq i32 %x, 6
  br i1 %six, label %meet, label %out
meet:
  %small = icmp ult i32 %x, 7
  call void @llvm.assume(i1 %small)
  ret void
out:
  ret void
}
