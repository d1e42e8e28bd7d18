; `for i in 0..n { x[i] = 1.0 }` gets a version with no check, behind `n <= len`.
; run: bounds

declare void @panic(i64) noreturn

; check: @fill(
; check: $(n=$V) = freeze i64 %n
; check: icmp ult i64 $V, 2147483647
; check: $(len=$V) = freeze i64 %len
; nextln: trunc i64 $n to i32
; nextln: $(wide=$V) = zext
; nextln: icmp uge i64 $len, $wide
; check: br label %head
; check: head:
; not: label %fail
; check: br label %head
; check: label %fail
; check: !llvm.loop
; check: llvm.loop.unroll.runtime.disable
define void @fill(ptr %x, i64 %len, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret void
}
