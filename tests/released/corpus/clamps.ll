define i16 @f(i16 noundef %n) {
  %a = call i16 @llvm.umin.i16(i16 %n, i16 10)
  %b = add i16 %a, 7
  %c = call i16 @llvm.umin.i16(i16 %n, i16 %b)
  ret i16 %c
}
