; The check of `x[columns[i]]` can't be foreseen, and stays in both versions. If the loop writes
; nothing, a failure waits for its end, and the checked copy then starts again.
; run: bounds

declare void @panic(i64) noreturn

; check: @reads(
; check: $(passed=$V) = phi i1 [ true, %head.preheader ]
; check: $(inside=$V) = icmp eq i1 %inside, true
; nextln: and i1 $inside, $passed
; not: label %fail
; check: label %access, label %head.backedge
; check: label %fail
; check: !llvm.loop
; check: icmp eq i1 $passed, false
define float @reads(ptr %columns, i64 %count, ptr %x, i64 %len, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %sum = phi float [0.0, %entry], [%total, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %listed = icmp ult i64 %i, %count
  br i1 %listed, label %lookup, label %fail
lookup:
  %column = getelementptr i64, ptr %columns, i64 %i
  %index = load i64, ptr %column
  %inside = icmp ult i64 %index, %len
  br i1 %inside, label %access, label %fail
access:
  %from = getelementptr float, ptr %x, i64 %index
  %value = load float, ptr %from
  %total = fadd float %sum, %value
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret float %sum
}

; check: @writes(
; not: phi i1
; not: br i1 %listed
; check: br i1 %inside, label %access, label %fail
; check: !llvm.loop
define float @writes(ptr %columns, i64 %count, ptr %x, i64 %len, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %sum = phi float [0.0, %entry], [%total, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %listed = icmp ult i64 %i, %count
  br i1 %listed, label %lookup, label %fail
lookup:
  %column = getelementptr i64, ptr %columns, i64 %i
  %index = load i64, ptr %column
  %inside = icmp ult i64 %index, %len
  br i1 %inside, label %access, label %fail
access:
  %from = getelementptr float, ptr %x, i64 %index
  %value = load float, ptr %from
  store float 0.0, ptr %from
  %total = fadd float %sum, %value
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret float %sum
}
