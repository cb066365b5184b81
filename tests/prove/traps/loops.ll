; Mistakes that loops invite. Each @bad_ function is a wrong result for its @src_ function.
target datalayout = "e-p:64:64-n8:16:32:64"
declare void @use(i1)

; Without `nuw` the counter does not stay at or above its start.
define void @src_invariant_wraps(i8 noundef %start, i8 noundef %end) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %above = icmp uge i8 %i, %start
  call void @use(i1 %above)
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, %end
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @bad_invariant_wraps(i8 noundef %start, i8 noundef %end) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %above = icmp uge i8 %i, %start
  call void @use(i1 true)
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, %end
  br i1 %more, label %loop, label %out
out:
  ret void
}

; Counters that approach each other can pass without being equal.
define void @src_counters_cross(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %up, %loop ]
  %j = phi i8 [ %n, %entry ], [ %down, %loop ]
  %ordered = icmp ule i8 %i, %j
  call void @use(i1 %ordered)
  %up = add i8 %i, 1
  %down = add i8 %j, -1
  %more = icmp ne i8 %up, %down
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @bad_counters_cross(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %up, %loop ]
  %j = phi i8 [ %n, %entry ], [ %down, %loop ]
  %ordered = icmp ule i8 %i, %j
  call void @use(i1 true)
  %up = add i8 %i, 1
  %down = add i8 %j, -1
  %more = icmp ne i8 %up, %down
  br i1 %more, label %loop, label %out
out:
  ret void
}

; The test on the back edge is of the old counter, not of the next.
define void @src_phi_of_the_last_iteration(i8 noundef %n) {
entry:
  %any = icmp ne i8 %n, 0
  br i1 %any, label %loop, label %out
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp ult i8 %i, %n
  call void @use(i1 %inside)
  %next = add nuw i8 %i, 1
  br i1 %inside, label %loop, label %out
out:
  ret void
}
define void @bad_phi_of_the_last_iteration(i8 noundef %n) {
entry:
  %any = icmp ne i8 %n, 0
  br i1 %any, label %loop, label %out
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp ult i8 %i, %n
  call void @use(i1 true)
  %next = add nuw i8 %i, 1
  br i1 %inside, label %loop, label %out
out:
  ret void
}

; The cycle has a second entry, which skips the test.
define void @src_irreducible(i8 noundef %n, i1 noundef %skip) {
entry:
  br i1 %skip, label %body, label %test
test:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i8 %i, %n
  br i1 %more, label %body, label %out
body:
  %j = phi i8 [ 0, %entry ], [ %i, %test ]
  %inside = icmp ult i8 %j, %n
  call void @use(i1 %inside)
  %next = add i8 %j, 1
  br label %test
out:
  ret void
}
define void @bad_irreducible(i8 noundef %n, i1 noundef %skip) {
entry:
  br i1 %skip, label %body, label %test
test:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i8 %i, %n
  br i1 %more, label %body, label %out
body:
  %j = phi i8 [ 0, %entry ], [ %i, %test ]
  %inside = icmp ult i8 %j, %n
  call void @use(i1 true)
  %next = add i8 %j, 1
  br label %test
out:
  ret void
}

; The store before the loop is not the last one in its second iteration.
define i8 @src_stored_in_the_loop(ptr noundef %p) {
entry:
  store i8 0, ptr %p
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %loop ]
  %v = load i8, ptr %p
  store i8 1, ptr %p
  br i1 %again, label %loop, label %out
out:
  ret i8 %v
}
define i8 @bad_stored_in_the_loop(ptr noundef %p) {
entry:
  store i8 0, ptr %p
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %loop ]
  %v = load i8, ptr %p
  store i8 1, ptr %p
  br i1 %again, label %loop, label %out
out:
  ret i8 0
}
