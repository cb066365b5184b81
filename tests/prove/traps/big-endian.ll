; Wrong results where the first byte is the most significant.
target datalayout = "E-p:64:64-n8:16:32:64"

; The first byte of a store is its high one.
define i8 @src_first_byte(ptr noundef %p, i16 noundef %x) {
  store i16 %x, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @bad_first_byte(ptr noundef %p, i16 noundef %x) {
  store i16 %x, ptr %p
  %r = trunc i16 %x to i8
  ret i8 %r
}

; Reading a little-endian number takes a byte swap.
define i16 @src_little_endian_read(ptr noundef %p) {
  %n = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %n
  %low = zext i8 %a to i16
  %wide = zext i8 %b to i16
  %high = shl i16 %wide, 8
  %r = or i16 %high, %low
  ret i16 %r
}
define i16 @bad_little_endian_read(ptr noundef %p) {
  %r = load i16, ptr %p, align 1
  ret i16 %r
}

; Two constant bytes merge with the first on top.
define void @src_merged_constants(ptr noundef %p) {
  %n = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p, align 2
  store i8 2, ptr %n
  ret void
}
define void @bad_merged_constants(ptr noundef %p) {
  store i16 513, ptr %p
  ret void
}
