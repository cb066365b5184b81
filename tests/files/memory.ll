; Loads and stores that go or merge, and those that must stay.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @effect()
@primes = constant [4 x i8] [i8 2, i8 3, i8 5, i8 7]

; CHECK-LABEL: @stored_then_loaded(
; CHECK-NEXT: store i32 %x
; CHECK-NEXT: ret i32 %x
define i32 @stored_then_loaded(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @stored_on_each_way(
; CHECK-NOT: store
; CHECK: join:
; CHECK-NEXT: [[R:%.*]] = phi i32
; CHECK-NEXT: store i32 [[R]], ptr %p
; CHECK-NEXT: ret i32 [[R]]
define i32 @stored_on_each_way(ptr %p, i32 %x, i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @effect()
  store i32 %x, ptr %p
  br label %join
else:
  store i32 7, ptr %p
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @overwritten(
; CHECK-NEXT: store i32 %x
; CHECK-NEXT: ret void
define void @overwritten(ptr %p, i32 %x) {
  store i32 1, ptr %p
  store i32 %x, ptr %p
  ret void
}

; CHECK-LABEL: @written_back(
; CHECK-NEXT: ret void
define void @written_back(ptr %p) {
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @private_slot(
; CHECK-NEXT: call void @effect()
; CHECK-NEXT: ret i32 %x
define i32 @private_slot(i32 %x) {
  %s = alloca i32
  store i32 %x, ptr %s
  call void @effect()
  %r = load i32, ptr %s
  ret i32 %r
}

; CHECK-LABEL: @big_endian_read(
; CHECK-NEXT: load i16, ptr %p, align 1
; CHECK-NEXT: @llvm.bswap.i16
; CHECK-NEXT: ret
define i16 @big_endian_read(ptr %p) {
  %n = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %n
  %wide = zext i8 %a to i16
  %high = shl i16 %wide, 8
  %low = zext i8 %b to i16
  %r = or i16 %high, %low
  ret i16 %r
}

; CHECK-LABEL: @constant_neighbours(
; CHECK-NEXT: store i16 513, ptr %p, align 2
; CHECK-NEXT: ret void
define void @constant_neighbours(ptr %p) {
  %n = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p, align 2
  store i8 2, ptr %n
  ret void
}

; CHECK-LABEL: @filled(
; CHECK-NEXT: @llvm.memset
; CHECK-NEXT: ret i32 16843009
define i32 @filled(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 24, i1 false)
  %n = getelementptr i8, ptr %p, i64 8
  %r = load i32, ptr %n
  ret i32 %r
}

; CHECK-LABEL: @range_of_a_table(
; CHECK-NEXT: ret i1 true
define i1 @range_of_a_table(i64 %i) {
  %a = getelementptr inbounds i8, ptr @primes, i64 %i
  %v = load i8, ptr %a
  %r = icmp ult i8 %v, 8
  ret i1 %r
}

; CHECK-LABEL: @entry_as_index(
; CHECK-NEXT: icmp eq i64 %i, 2
; CHECK-NEXT: ret
define i1 @entry_as_index(i64 %i) {
  %a = getelementptr inbounds i8, ptr @primes, i64 %i
  %v = load i8, ptr %a
  %r = icmp eq i8 %v, 5
  ret i1 %r
}

; CHECK-LABEL: @volatile(
; CHECK-NEXT: store volatile i32 1
; CHECK-NEXT: store volatile i32 %x
; CHECK-NEXT: load volatile
define i32 @volatile(ptr %p, i32 %x) {
  store volatile i32 1, ptr %p
  store volatile i32 %x, ptr %p
  %r = load volatile i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @atomic(
; CHECK-NEXT: store atomic
; CHECK-NEXT: load atomic
define i32 @atomic(ptr %p, i32 %x) {
  store atomic i32 %x, ptr %p monotonic, align 4
  %r = load atomic i32, ptr %p monotonic, align 4
  ret i32 %r
}

; CHECK-LABEL: @across_a_fence(
; CHECK-NEXT: store i32 1
; CHECK-NEXT: fence
; CHECK-NEXT: load i32
; CHECK-NEXT: store i32 %x
define i32 @across_a_fence(ptr %p, i32 %x) {
  store i32 1, ptr %p
  fence seq_cst
  %r = load i32, ptr %p
  store i32 %x, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @sanitize_address(
; CHECK-NEXT: store i32 1
; CHECK-NEXT: store i32 %x
; CHECK-NEXT: load i32
define i32 @sanitize_address(ptr %p, i32 %x) sanitize_address {
  store i32 1, ptr %p
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @sanitize_thread(
; CHECK-NEXT: store i32 1
; CHECK-NEXT: store i32 %x
; CHECK-NEXT: load i32
define i32 @sanitize_thread(ptr %p, i32 %x) sanitize_thread {
  store i32 1, ptr %p
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @sanitize_memory(
; CHECK-NEXT: store i32 1
; CHECK-NEXT: store i32 %x
; CHECK-NEXT: load i32
define i32 @sanitize_memory(ptr %p, i32 %x) sanitize_memory {
  store i32 1, ptr %p
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @sanitize_hwaddress(
; CHECK-NEXT: store i32 1
; CHECK-NEXT: store i32 %x
; CHECK-NEXT: load i32
define i32 @sanitize_hwaddress(ptr %p, i32 %x) sanitize_hwaddress {
  store i32 1, ptr %p
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @no_integer_for_a_pointer(
; CHECK-NEXT: store i64
; CHECK-NEXT: load ptr
define ptr @no_integer_for_a_pointer(ptr %p, i64 %x) {
  store i64 %x, ptr %p
  %r = load ptr, ptr %p
  ret ptr %r
}

; CHECK-LABEL: @store_stays_above_a_reader(
; CHECK: store i8 1
; CHECK-NEXT: load i8
; CHECK-NEXT: store i8 2
define i8 @store_stays_above_a_reader(ptr %p, ptr %q) {
  %n = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p, align 2
  %r = load i8, ptr %q
  store i8 2, ptr %n
  ret i8 %r
}

; CHECK-LABEL: @cast_on_the_way(
; CHECK-NEXT: load float, ptr %p
; CHECK-NOT: bitcast
; CHECK: store float
define void @cast_on_the_way(ptr %p, ptr %q) {
  %v = load i32, ptr %p
  %f = bitcast i32 %v to float
  %n = fneg float %f
  %r = fadd float %n, %f
  %b = bitcast float %r to i32
  store i32 %b, ptr %q
  ret void
}

; CHECK-LABEL: @spells_ab(
; CHECK-NEXT: [[WORD:%.*]] = load i16, ptr %p
; CHECK-NEXT: icmp eq i16 [[WORD]], 25185
define i1 @spells_ab(ptr %p) {
  %next = getelementptr inbounds i8, ptr %p, i64 1
  %first = load i8, ptr %p
  %second = load i8, ptr %next
  %is_a = icmp eq i8 %first, 97
  %is_b = icmp eq i8 %second, 98
  %r = and i1 %is_a, %is_b
  ret i1 %r
}

; The second byte may be poison where the first has decided.
; CHECK-LABEL: @spells_ab_lazily(
; CHECK-NOT: i16
; CHECK: ret i1
define i1 @spells_ab_lazily(ptr %p) {
  %next = getelementptr inbounds i8, ptr %p, i64 1
  %first = load i8, ptr %p
  %second = load i8, ptr %next
  %is_a = icmp eq i8 %first, 97
  %is_b = icmp eq i8 %second, 98
  %r = select i1 %is_a, i1 %is_b, i1 false
  ret i1 %r
}

; CHECK-LABEL: @pairs_differ(
; CHECK-COUNT-2: load i16
; CHECK-NEXT: icmp ne i16
define i1 @pairs_differ(ptr %p, ptr %q) {
  %p1 = getelementptr inbounds i8, ptr %p, i64 1
  %q1 = getelementptr inbounds i8, ptr %q, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %c = load i8, ptr %p1
  %d = load i8, ptr %q1
  %low = xor i8 %a, %b
  %high = xor i8 %d, %c
  %any = or i8 %low, %high
  %r = icmp ne i8 %any, 0
  ret i1 %r
}

@falling = constant [4 x i64] [i64 9, i64 6, i64 3, i64 0]

; CHECK-LABEL: @even_table(
; CHECK-NOT: load
; CHECK: mul i64 %i, -3
define i64 @even_table(i64 %i) {
  %at = getelementptr inbounds i64, ptr @falling, i64 %i
  %r = load i64, ptr %at
  ret i64 %r
}

declare i32 @memcmp(ptr, ptr, i64)

; The first byte may differ, and the second be poison.
; CHECK-LABEL: @compared_word(
; CHECK-NEXT: call i32 @memcmp
define i1 @compared_word(ptr %p) {
  %order = call i32 @memcmp(ptr %p, ptr @primes, i64 4)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

; CHECK-LABEL: @compared_by_the_programs_own_function(
; CHECK-NEXT: call i32 @memcmp
define i32 @compared_by_the_programs_own_function(ptr %p) "no-builtins" {
  %order = call i32 @memcmp(ptr %p, ptr %p, i64 4)
  ret i32 %order
}

; The bytes are 2, 128 and 0, and count as unsigned.
; CHECK-LABEL: @compared_after_a_store(
; CHECK-NEXT: store
; CHECK-NEXT: ret i32 1
define i32 @compared_after_a_store(ptr %p) {
  store i32 32770, ptr %p
  %order = call i32 @memcmp(ptr %p, ptr @primes, i64 3)
  ret i32 %order
}

; CHECK-LABEL: @compared_after_a_call(
; CHECK: call i32 @memcmp
define i32 @compared_after_a_call(ptr %p) {
  store i32 32770, ptr %p
  call void @effect()
  %order = call i32 @memcmp(ptr %p, ptr @primes, i64 3)
  ret i32 %order
}

; The middle two bytes meet first.
; CHECK-LABEL: @bytes_in_any_grouping(
; CHECK-NOT: {{load i8|load i16}}
; CHECK: load i32
; CHECK-NEXT: bswap
; CHECK-NEXT: ret
define i32 @bytes_in_any_grouping(ptr %p) {
  %p0 = getelementptr i8, ptr %p, i64 0
  %b0 = load i8, ptr %p0
  %z0 = zext i8 %b0 to i32
  %s0 = shl i32 %z0, 24
  %p1 = getelementptr i8, ptr %p, i64 1
  %b1 = load i8, ptr %p1
  %z1 = zext i8 %b1 to i32
  %s1 = shl i32 %z1, 16
  %p2 = getelementptr i8, ptr %p, i64 2
  %b2 = load i8, ptr %p2
  %z2 = zext i8 %b2 to i32
  %s2 = shl i32 %z2, 8
  %p3 = getelementptr i8, ptr %p, i64 3
  %b3 = load i8, ptr %p3
  %z3 = zext i8 %b3 to i32
  %s3 = shl i32 %z3, 0
  %o0 = or i32 %s1, %s2
  %o1 = or i32 %o0, %s0
  %o2 = or i32 %o1, %s3
  ret i32 %o2
}

; CHECK-LABEL: @eight_swapped_bytes(
; CHECK-NOT: {{load i8|load i16|load i32}}
; CHECK: load i64
; CHECK-NEXT: bswap
; CHECK-NEXT: ret
define i64 @eight_swapped_bytes(ptr %p) {
  %p0 = getelementptr i8, ptr %p, i64 0
  %b0 = load i8, ptr %p0
  %z0 = zext i8 %b0 to i64
  %s0 = shl i64 %z0, 56
  %p1 = getelementptr i8, ptr %p, i64 1
  %b1 = load i8, ptr %p1
  %z1 = zext i8 %b1 to i64
  %s1 = shl i64 %z1, 48
  %p2 = getelementptr i8, ptr %p, i64 2
  %b2 = load i8, ptr %p2
  %z2 = zext i8 %b2 to i64
  %s2 = shl i64 %z2, 40
  %p3 = getelementptr i8, ptr %p, i64 3
  %b3 = load i8, ptr %p3
  %z3 = zext i8 %b3 to i64
  %s3 = shl i64 %z3, 32
  %p4 = getelementptr i8, ptr %p, i64 4
  %b4 = load i8, ptr %p4
  %z4 = zext i8 %b4 to i64
  %s4 = shl i64 %z4, 24
  %p5 = getelementptr i8, ptr %p, i64 5
  %b5 = load i8, ptr %p5
  %z5 = zext i8 %b5 to i64
  %s5 = shl i64 %z5, 16
  %p6 = getelementptr i8, ptr %p, i64 6
  %b6 = load i8, ptr %p6
  %z6 = zext i8 %b6 to i64
  %s6 = shl i64 %z6, 8
  %p7 = getelementptr i8, ptr %p, i64 7
  %b7 = load i8, ptr %p7
  %z7 = zext i8 %b7 to i64
  %s7 = shl i64 %z7, 0
  %o0 = or i64 %s5, %s0
  %o1 = or i64 %o0, %s3
  %o2 = or i64 %o1, %s6
  %o3 = or i64 %o2, %s1
  %o4 = or i64 %o3, %s7
  %o5 = or i64 %o4, %s4
  %o6 = or i64 %o5, %s2
  ret i64 %o6
}
