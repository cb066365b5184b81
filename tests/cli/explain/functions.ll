define i32 @signs(i32 %x, i32 %y) {
  %p = icmp slt i32 %x, 0
  %q = icmp slt i32 %y, 0
  %either = or i1 %p, %q
  %wide = zext i1 %either to i32
  ret i32 %wide
}

define i8 @either(i1 %p, i1 %q) {
  %either = or i1 %p, %q
  %wide = zext i1 %either to i8
  ret i8 %wide
}

define i32 @branch(i32 %x, i32 %y) {
  %small = icmp ult i32 %x, %y
  br i1 %small, label %yes, label %no
yes:
  %rest = urem i32 %x, %y
  ret i32 %rest
no:
  ret i32 0
}

define i32 @assume(i32 %x, i32 %y) {
  %small = icmp ult i32 %x, %y
  call void @llvm.assume(i1 %small)
  %odd = trunc i32 %x to i1
  call void @llvm.assume(i1 %odd)
  %rest = urem i32 %x, %y
  ret i32 %rest
}

define i32 @select(i32 noundef %x) {
  %small = icmp ult i32 %x, 5
  %rest = urem i32 %x, 10
  %result = select i1 %small, i32 %rest, i32 77
  ret i32 %result
}

define i32 @flag(i32 %x, i32 %n) {
  %up = shl nuw i32 %x, %n
  %down = lshr i32 %up, %n
  ret i32 %down
}

define i32 @definition(i32 range(i32 0, 5) %x) {
  %rest = urem i32 %x, 10
  ret i32 %rest
}

define i32 @unknown(i32 %x, i32 %n) {
  %up = shl i32 %x, %n
  %down = lshr i32 %up, %n
  %rest = urem i32 %down, 10
  %half = udiv i32 %rest, 2
  ret i32 %half
}

define i32 @twice(i32 %x) {
  %twice = mul i32 %x, 2
  ret i32 %twice
}

define i32 @mixed(i32 noundef %x, i32 noundef %y, i8 %z) {
  %dead = add i32 %x, 1
  %and = and i32 %x, %y
  %or = or i32 %x, %y
  %sum = add i32 %and, %or
  %again = add i32 %and, %or
  %less = sub i32 %sum, %y
  %wide = zext i8 %z to i32
  %fits = icmp ule i32 %wide, 255
  %kept = select i1 %fits, i32 %less, i32 %again
  %up = shl i32 %kept, 3
  %down = lshr i32 %up, 3
  ret i32 %down
}

define i32 @phi(i1 %c, i8 %a, i8 %b) {
  br i1 %c, label %left, label %right
left:
  %wide.a = zext i8 %a to i32
  br label %join
right:
  %wide.b = zext i8 %b to i32
  br label %join
join:
  %wide = phi i32 [ %wide.a, %left ], [ %wide.b, %right ]
  ret i32 %wide
}

declare void @llvm.assume(i1)
