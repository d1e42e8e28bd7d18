; The guard of `x[row * n + i]` asks that the row's start be small, so that its own sum can't wrap.
; run: bounds

declare void @panic(i64) noreturn

; check: @row(
; check: $(first=$V) = freeze i64 %first
; nextln: $(bits=$V) = or i64 $V, $first
; nextln: icmp ult i64 $bits, 2147483647
; check: $(len=$V) = freeze i64 %len
; check: $(end=$V) = add i64
; nextln: icmp uge i64 $len, $end
; check: br label %head
; check: head:
; not: label %fail
; check: br label %head
; check: label %fail
; check: !llvm.loop
define void @row(ptr %x, i64 %len, i64 %n, i64 %row) {
entry:
  %first = mul i64 %row, %n
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %index = add i64 %first, %i
  %inside = icmp ult i64 %index, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %index)
  unreachable
done:
  ret void
}
