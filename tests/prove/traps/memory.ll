; Mistakes that memory invites. Each @bad_ function is a wrong result for its @src_ function.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @release(ptr)
declare void @look() memory(read)
@table = constant [4 x i8] [i8 1, i8 1, i8 1, i8 2]

; Two arguments may be one pointer.
define i8 @src_arguments_alias(ptr noundef %p, ptr noundef %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @bad_arguments_alias(ptr noundef %p, ptr noundef %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 1
}

; A wide store covers the next byte too.
define i8 @src_partial_overlap(ptr noundef %p, ptr noundef %q) {
  %n = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %n
  store i16 0, ptr %p, align 1
  %r = load i8, ptr %n
  ret i8 %r
}
define i8 @bad_partial_overlap(ptr noundef %p, ptr noundef %q) {
  %n = getelementptr i8, ptr %p, i64 1
  store i16 0, ptr %p, align 1
  ret i8 1
}

; A load may not move below a call that can free or overwrite its memory.
define i8 @src_call_frees(ptr noundef %p, ptr noundef %q) {
  %r = load i8, ptr %p
  call void @release(ptr %p)
  ret i8 %r
}
define i8 @bad_call_frees(ptr noundef %p, ptr noundef %q) {
  call void @release(ptr %p)
  %r = load i8, ptr %p
  ret i8 %r
}

; An overwritten store is still seen by a call in between.
define void @src_call_reads(ptr noundef %p, ptr noundef %q) {
  store i8 1, ptr %p
  call void @look()
  store i8 2, ptr %p
  ret void
}
define void @bad_call_reads(ptr noundef %p, ptr noundef %q) {
  call void @look()
  store i8 2, ptr %p
  ret void
}

; One poison byte makes a wide load poison.
define i8 @src_poison_byte(ptr noundef %p, ptr noundef %q) {
  %n = getelementptr i8, ptr %p, i64 1
  store i8 poison, ptr %n
  %w = load i16, ptr %p, align 1
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @bad_poison_byte(ptr noundef %p, ptr noundef %q) {
  %n = getelementptr i8, ptr %p, i64 1
  store i8 poison, ptr %n
  %w = load i16, ptr %p, align 1
  %r = trunc i16 %w to i8
  ret i8 %r
}

; The second byte may lie outside the object.
define i8 @src_wider_than_the_object(ptr noundef %p, ptr noundef %q) {
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @bad_wider_than_the_object(ptr noundef %p, ptr noundef %q) {
  %w = load i16, ptr %p, align 1
  %r = trunc i16 %w to i8
  ret i8 %r
}

; No path may gain a store.
define void @src_store_on_a_new_path(ptr noundef %p, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  store i8 1, ptr %p
  br label %join
join:
  ret void
}
define void @bad_store_on_a_new_path(ptr noundef %p, i1 noundef %c) {
  store i8 1, ptr %p
  ret void
}

; The branch may be all that keeps the load from trapping.
define i8 @src_load_above_its_guard(ptr noundef %p, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %v = load i8, ptr %p
  br label %join
join:
  %r = phi i8 [ 0, %entry ], [ %v, %then ]
  ret i8 %r
}
define i8 @bad_load_above_its_guard(ptr noundef %p, i1 noundef %c) {
  %v = load i8, ptr %p
  %r = select i1 %c, i8 %v, i8 0
  ret i8 %r
}

; The last entry of a table counts too.
define i8 @src_last_entry(i64 noundef %i) {
  %a = getelementptr inbounds i8, ptr @table, i64 %i
  %r = load i8, ptr %a
  ret i8 %r
}
define i8 @bad_last_entry(i64 noundef %i) {
  ret i8 1
}

; A select may hand on the address of a stack slot.
define i8 @src_escaped_slot(ptr noundef %p, ptr noundef %q) {
  %s = alloca i8
  store i8 1, ptr %s
  %c = icmp eq ptr %p, null
  %t = select i1 %c, ptr %s, ptr %p
  store i8 2, ptr %t
  %r = load i8, ptr %s
  ret i8 %r
}
define i8 @bad_escaped_slot(ptr noundef %p, ptr noundef %q) {
  %s = alloca i8
  store i8 1, ptr %s
  %c = icmp eq ptr %p, null
  %t = select i1 %c, ptr %s, ptr %p
  store i8 2, ptr %t
  ret i8 1
}
