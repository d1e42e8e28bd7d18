; A debug build's check for overflow is foreseen like a bounds check.
; run: bounds

declare void @panic(i64) noreturn

; check: @offset(
; check: $(len=$V) = freeze i64 %len
; check: $(end=$V) = add i64
; nextln: icmp uge i64 $len, $end
; check: head:
; not: label %overflow
; not: label %fail
; check: br label %head
; check: label %overflow
; check: label %fail
; check: !llvm.loop
define void @offset(ptr %x, i64 %len, i64 %n, i64 %first) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %pair = call {i64, i1} @llvm.uadd.with.overflow.i64(i64 %first, i64 %i)
  %index = extractvalue {i64, i1} %pair, 0
  %overflows = extractvalue {i64, i1} %pair, 1
  br i1 %overflows, label %overflow, label %fits
overflow:
  call void @overflow()
  unreachable
fits:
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

declare void @overflow() noreturn
