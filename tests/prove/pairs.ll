; Each @tgt against its @src. A name starts with the verdict that `eqopt verify` must give.
target datalayout = "e-p:64:64-n8:16:32:64"
@global = global i32 0
@other_global = global i32 0
declare void @use(i8)
declare void @use_pointer(ptr)
declare i8 @get()
declare i32 @personality(...)

define i64 @src_proved_wide_arithmetic(i64 %x, i64 %y) {
  %o = or i64 %x, %y
  %a = and i64 %x, %y
  %r = sub i64 %o, %a
  ret i64 %r
}
define i64 @tgt_proved_wide_arithmetic(i64 %x, i64 %y) {
  %r = xor i64 %x, %y
  ret i64 %r
}

define i32 @src_proved_reads_of_undef_reordered(i32 %x, i32 %y) {
  %m = mul i32 %x, 5
  %s = add i32 %y, %m
  %r = xor i32 %s, %x
  ret i32 %r
}
define i32 @tgt_proved_reads_of_undef_reordered(i32 %x, i32 %y) {
  %m = mul i32 %x, 5
  %s = add i32 %m, %y
  %r = xor i32 %x, %s
  ret i32 %r
}

define i32 @src_proved_sum_with_undef(i32 noundef %x) {
  %r = add i32 %x, undef
  ret i32 %r
}
define i32 @tgt_proved_sum_with_undef(i32 noundef %x) {
  ret i32 undef
}

define i8 @src_proved_branch_rules_out_undef(i8 %x) {
  %c = icmp ult i8 %x, 16
  br i1 %c, label %a, label %b
a:
  %r = mul i8 %x, 1
  ret i8 %r
b:
  ret i8 0
}
define i8 @tgt_proved_branch_rules_out_undef(i8 %x) {
  %c = icmp ugt i8 %x, 15
  br i1 %c, label %b, label %a
a:
  %r = and i8 %x, 15
  ret i8 %r
b:
  ret i8 0
}

define i32 @src_proved_freeze_pushed_down(i32 %x) {
  %a = add nsw i32 %x, 1
  %f = freeze i32 %a
  ret i32 %f
}
define i32 @tgt_proved_freeze_pushed_down(i32 %x) {
  %f = freeze i32 %x
  %a = add i32 %f, 1
  ret i32 %a
}

define i8 @src_refuted_freeze_of_undef() {
  %f = freeze i8 undef
  ret i8 %f
}
define i8 @tgt_refuted_freeze_of_undef() {
  ret i8 undef
}

define i8 @src_proved_switch_shifted(i8 %x) {
  %a = add i8 %x, 3
  switch i8 %a, label %d [ i8 4, label %one ]
one:
  ret i8 %x
d:
  ret i8 0
}
define i8 @tgt_proved_switch_shifted(i8 %x) {
  switch i8 %x, label %d [ i8 1, label %one ]
one:
  ret i8 1
d:
  ret i8 0
}

define i8 @src_proved_other_path_same_result(i1 %c) {
e:
  br i1 %c, label %a, label %j
a:
  br label %j
j:
  %r = phi i8 [ 1, %a ], [ 2, %e ]
  ret i8 %r
}
define i8 @tgt_proved_other_path_same_result(i1 %c) {
e:
  br i1 %c, label %j, label %a
a:
  br label %j
j:
  %r = phi i8 [ 2, %a ], [ 1, %e ]
  ret i8 %r
}

define void @src_refuted_call_on_other_path(i1 %c) {
  br i1 %c, label %a, label %j
a:
  call void @use(i8 0)
  br label %j
j:
  ret void
}
define void @tgt_refuted_call_on_other_path(i1 %c) {
  br i1 %c, label %j, label %a
a:
  call void @use(i8 0)
  br label %j
j:
  ret void
}

define i8 @src_proved_loop_by_induction(i8 %x) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %n = sub i8 %i, -1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 %i
}
define i8 @tgt_proved_loop_by_induction(i8 %x) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %n = add i8 %i, 1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 %i
}

; Wrong only from the 65th iteration on.
define i8 @src_undecided_loop_wrong_late(i8 %x) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %n = add i8 %i, 1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 %i
}
define i8 @tgt_undecided_loop_wrong_late(i8 %x) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %n = add i8 %i, 1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  %r = and i8 %i, 63
  ret i8 %r
}

define i8 @src_refuted_freeze_sunk_into_loop(i8 noundef %x, i8 %y) {
e:
  %f = freeze i8 %y
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  call void @use(i8 %f)
  %n = add i8 %i, 1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 %i
}
define i8 @tgt_refuted_freeze_sunk_into_loop(i8 noundef %x, i8 %y) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %f = freeze i8 %y
  call void @use(i8 %f)
  %n = add i8 %i, 1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 %i
}

define i8 @src_refuted_loop_never_ends(i8 noundef %x) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %n = add i8 %i, 1
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 0
}
define i8 @tgt_refuted_loop_never_ends(i8 noundef %x) {
e:
  br label %l
l:
  %i = phi i8 [ 0, %e ], [ %n, %l ]
  %n = add i8 %i, 0
  %c = icmp ult i8 %n, %x
  br i1 %c, label %l, label %o
o:
  ret i8 0
}

define i8 @src_proved_lanes(<2 x i8> %v) {
  %s = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %b = bitcast <2 x i8> %s to i16
  %r = trunc i16 %b to i8
  ret i8 %r
}
define i8 @tgt_proved_lanes(<2 x i8> %v) {
  %r = extractelement <2 x i8> %v, i64 1
  ret i8 %r
}

define i1 @src_proved_overflow_bit(i32 %x) {
  %p = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %x, i32 1)
  %r = extractvalue { i32, i1 } %p, 1
  ret i1 %r
}
define i1 @tgt_proved_overflow_bit(i32 %x) {
  %r = icmp eq i32 %x, -1
  ret i1 %r
}

define i8 @src_proved_offsets_added(ptr %p) {
  %a = getelementptr inbounds i8, ptr %p, i64 4
  %b = getelementptr inbounds i32, ptr %a, i64 1
  %r = load i8, ptr %b
  ret i8 %r
}
define i8 @tgt_proved_offsets_added(ptr %p) {
  %b = getelementptr inbounds i8, ptr %p, i64 8
  %r = load i8, ptr %b
  ret i8 %r
}

define i1 @src_proved_global_is_not_null() {
  %r = icmp eq ptr @global, null
  ret i1 %r
}
define i1 @tgt_proved_global_is_not_null() {
  ret i1 false
}

define float @src_refuted_other_float(i1 %c) {
  %r = select i1 %c, float 1.0, float 2.0
  ret float %r
}
define float @tgt_refuted_other_float(i1 %c) {
  %r = select i1 %c, float 2.0, float 1.0
  ret float %r
}

define float @src_refuted_fast_math_added(i1 %c, float %x) {
  %r = select i1 %c, float %x, float 2.0
  ret float %r
}
define float @tgt_refuted_fast_math_added(i1 %c, float %x) {
  %r = select nnan i1 %c, float %x, float 2.0
  ret float %r
}

define i8 @src_refuted_noundef_added(i8 %x) {
  ret i8 0
}
define i8 @tgt_refuted_noundef_added(i8 noundef %x) {
  ret i8 0
}

define void @src_undecided_attribute_added() {
  call void @use(i8 0)
  ret void
}
define void @tgt_undecided_attribute_added() nounwind {
  call void @use(i8 0)
  ret void
}

define i8 @src_proved_after_invoke() personality ptr @personality {
  %x = invoke i8 @get() to label %a unwind label %b
a:
  %r = xor i8 %x, 0
  ret i8 %r
b:
  %l = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %l
}
define i8 @tgt_proved_after_invoke() personality ptr @personality {
  %x = invoke i8 @get() to label %a unwind label %b
a:
  ret i8 %x
b:
  %l = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %l
}

define i8 @src_refuted_after_invoke() personality ptr @personality {
  %x = invoke i8 @get() to label %a unwind label %b
a:
  %r = xor i8 %x, 1
  ret i8 %r
b:
  %l = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %l
}
define i8 @tgt_refuted_after_invoke() personality ptr @personality {
  %x = invoke i8 @get() to label %a unwind label %b
a:
  ret i8 %x
b:
  %l = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %l
}

define void @src_proved_load_skipped(i1 noundef %c, ptr %p) {
  br i1 %c, label %a, label %j
a:
  %unused = load i8, ptr %p
  br label %j
j:
  ret void
}
define void @tgt_proved_load_skipped(i1 noundef %c, ptr %p) {
  br i1 false, label %a, label %j
a:
  %unused = load i8, ptr %p
  br label %j
j:
  ret void
}

define float @src_proved_floats_commuted(float %x, float %y) {
  %r = fadd float %x, %y
  ret float %r
}
define float @tgt_proved_floats_commuted(float %x, float %y) {
  %r = fadd float %y, %x
  ret float %r
}

define i32 @src_proved_trip_through_float(i32 %x) {
  %f = bitcast i32 %x to float
  %r = bitcast float %f to i32
  ret i32 %r
}
define i32 @tgt_proved_trip_through_float(i32 %x) {
  ret i32 %x
}

define i1 @src_proved_hole_in_range_list(ptr %p) {
  %v = load i8, ptr %p, !range !{i8 0, i8 2, i8 10, i8 12}
  %r = icmp eq i8 %v, 5
  ret i1 %r
}
define i1 @tgt_proved_hole_in_range_list(ptr %p) {
  %v = load i8, ptr %p, !range !{i8 0, i8 2, i8 10, i8 12}
  ret i1 false
}

define i8 @src_proved_range_widened(ptr %p) {
  %v = load i8, ptr %p, !range !{i8 0, i8 2, i8 10, i8 12}
  ret i8 %v
}
define i8 @tgt_proved_range_widened(ptr %p) {
  %v = load i8, ptr %p, !range !{i8 0, i8 12}
  ret i8 %v
}

define i8 @src_refuted_range_beside_range() {
  %v = call range(i8 0, 9) i8 @get()
  ret i8 %v
}
define i8 @tgt_refuted_range_beside_range() {
  %v = call range(i8 0, 9) i8 @get(), !range !{i8 0, i8 4}
  ret i8 %v
}

define range(i8 0, 16) i8 @src_proved_range_of_result(i8 %x) {
  ret i8 %x
}
define range(i8 0, 16) i8 @tgt_proved_range_of_result(i8 %x) {
  %r = and i8 %x, 15
  ret i8 %r
}

define i8 @src_refuted_range_of_result_added(i8 %x) {
  ret i8 %x
}
define range(i8 0, 16) i8 @tgt_refuted_range_of_result_added(i8 %x) {
  ret i8 %x
}

define i8 @src_proved_range_of_result_inferred(i8 %x) {
  %r = and i8 %x, 15
  ret i8 %r
}
define range(i8 0, 16) i8 @tgt_proved_range_of_result_inferred(i8 %x) {
  %r = and i8 %x, 15
  ret i8 %r
}

define void @src_proved_range_of_operand(i8 %x) {
  call void @use(i8 range(i8 0, 16) %x)
  ret void
}
define void @tgt_proved_range_of_operand(i8 %x) {
  %r = and i8 %x, 15
  call void @use(i8 range(i8 0, 16) %r)
  ret void
}

define void @src_refuted_noundef_operand_added(i8 %x) {
  call void @use(i8 %x)
  ret void
}
define void @tgt_refuted_noundef_operand_added(i8 %x) {
  call void @use(i8 noundef %x)
  ret void
}

define nonnull ptr @src_proved_nonnull_result(i1 %c, ptr %p) {
  %r = select i1 %c, ptr %p, ptr null
  ret ptr %r
}
define nonnull ptr @tgt_proved_nonnull_result(i1 %c, ptr %p) {
  ret ptr %p
}

define i1 @src_proved_aligned_operand(ptr %p) {
  call void @use_pointer(ptr noundef align 4 %p)
  %a = ptrtoint ptr %p to i64
  %r = trunc i64 %a to i1
  ret i1 %r
}
define i1 @tgt_proved_aligned_operand(ptr %p) {
  call void @use_pointer(ptr noundef align 4 %p)
  ret i1 false
}

define void @src_refuted_alignment_raised(ptr %p) {
  call void @use_pointer(ptr align 4 %p)
  ret void
}
define void @tgt_refuted_alignment_raised(ptr %p) {
  call void @use_pointer(ptr align 8 %p)
  ret void
}

define i8 @src_proved_weights_swapped(i1 %c, i8 %x) {
  %n = xor i1 %c, true
  %r = select i1 %n, i8 %x, i8 1, !prof !{!"branch_weights", i32 1, i32 9}
  ret i8 %r
}
define i8 @tgt_proved_weights_swapped(i1 %c, i8 %x) {
  %r = select i1 %c, i8 1, i8 %x, !prof !{!"branch_weights", i32 9, i32 1}
  ret i8 %r
}

define ptr @src_undecided_offset_folded_into_constant() {
  %r = getelementptr i8, ptr @global, i64 1
  ret ptr %r
}
define ptr @tgt_undecided_offset_folded_into_constant() {
  ret ptr getelementptr (i8, ptr @global, i64 1)
}

define i1 @src_undecided_globals_are_apart() {
  %r = icmp eq ptr @global, @other_global
  ret i1 %r
}
define i1 @tgt_undecided_globals_are_apart() {
  ret i1 false
}

define i8 @src_refuted_shared_value_read_twice(i8 %x) {
  %s = and i8 %x, 1
  call void @use(i8 %s)
  %r = shl i8 %s, 1
  ret i8 %r
}
define i8 @tgt_refuted_shared_value_read_twice(i8 %x) {
  %s = and i8 %x, 1
  call void @use(i8 %s)
  %r = add i8 %s, %s
  ret i8 %r
}

define i8 @src_proved_defined_value_read_twice(i8 %x) {
  %s = and i8 %x, 1
  call void @use(i8 noundef %s)
  %r = shl i8 %s, 1
  ret i8 %r
}
define i8 @tgt_proved_defined_value_read_twice(i8 %x) {
  %s = and i8 %x, 1
  call void @use(i8 noundef %s)
  %r = add i8 %s, %s
  ret i8 %r
}

define void @src_refuted_fact_after_call_that_may_not_return(i8 %x) {
  call void @use(i8 %x)
  %c = icmp eq i8 %x, 1
  call void @llvm.assume(i1 %c)
  ret void
}
define void @tgt_refuted_fact_after_call_that_may_not_return(i8 %x) {
  call void @use(i8 1)
  %c = icmp eq i8 %x, 1
  call void @llvm.assume(i1 %c)
  ret void
}

@zeros = constant [8 x i8] zeroinitializer, align 8

define ptr @src_proved_null_from_a_constant() {
  %r = load ptr, ptr @zeros
  ret ptr %r
}
define ptr @tgt_proved_null_from_a_constant() {
  ret ptr null
}

define void @src_refuted_pointer_stored_as_integer(ptr noundef %p, ptr noundef %q) {
  store ptr %p, ptr %q, align 1
  ret void
}
define void @tgt_refuted_pointer_stored_as_integer(ptr noundef %p, ptr noundef %q) {
  %address = ptrtoint ptr %p to i64
  store i64 %address, ptr %q, align 1
  ret void
}

declare void @fill(ptr) memory(argmem: write)
define i32 @src_undecided_call_writes_only_its_argument(i32 %x) {
  store i32 %x, ptr @global
  call void @fill(ptr @other_global)
  %r = load i32, ptr @global
  ret i32 %r
}
define i32 @tgt_undecided_call_writes_only_its_argument(i32 %x) {
  store i32 %x, ptr @global
  call void @fill(ptr @other_global)
  ret i32 %x
}

declare noalias ptr @allocate()
define i32 @src_undecided_fresh_object(i32 %x, ptr %p) {
  %fresh = call ptr @allocate()
  store i32 %x, ptr %p
  store i32 0, ptr %fresh
  %r = load i32, ptr %p
  ret i32 %r
}
define i32 @tgt_undecided_fresh_object(i32 %x, ptr %p) {
  %fresh = call ptr @allocate()
  store i32 %x, ptr %p
  store i32 0, ptr %fresh
  ret i32 %x
}
