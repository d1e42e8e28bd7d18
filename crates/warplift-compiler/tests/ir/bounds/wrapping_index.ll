; A 32-bit index equals its polynomial only if that fits in 32 bits, which the guard must ask.
; run: bounds

declare void @panic(i64) noreturn

; check: @offset(
; check: freeze i32 %n
; check: freeze i32 %first
; check: icmp ult i64 $V, 2147483647
; check: $(len=$V) = freeze i64 %len
; check: $(end=$V) = add i64
; nextln: icmp uge i64 $len, $end
; check: head:
; not: label %fail
; check: $(exact=$V) = add i64
; nextln: getelementptr float, ptr %x, i64 $exact
; check: label %fail
; check: !llvm.loop
define void @offset(ptr %x, i64 %len, i32 %n, i32 %first) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %access]
  %more = icmp ult i32 %i, %n
  br i1 %more, label %check, label %done
check:
  %sum = add i32 %first, %i
  %index = zext i32 %sum to i64
  %inside = icmp ult i64 %index, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i32 %i, 1
  br label %head
fail:
  call void @panic(i64 %index)
  unreachable
done:
  ret void
}
