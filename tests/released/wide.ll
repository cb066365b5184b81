define i64 @f(i64 noundef %n) {
  %a = call i64 @llvm.umin.i64(i64 %n, i64 10)
  %b = add i64 %a, 7
  %c = call i64 @llvm.umin.i64(i64 %n, i64 %b)
  ret i64 %c
}
