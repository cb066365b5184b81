define i8 @f(i8 %x, i8 %y) {
  %product = mul i8 %x, %y
  %wide = zext i8 %product to i64
  %narrow = trunc i64 %wide to i8
  ret i8 %narrow
}
