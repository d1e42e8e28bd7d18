; Under its guard, a grid-stride loop counts in 32 bits.
; run: bounds
; kernel: fill

declare void @panic(i64) noreturn

; check: @fill(
; check: $(step=$V) = call i32 @warplift.small.positive
; check: $(counter=$V) = phi i32
; not: label %fail
; check: add nuw nsw i32 $counter, $step
; check: label %fail
; check: !llvm.loop
define void @fill(ptr %x, i64 %len, i64 %n) {
entry:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %thread = zext i32 %thread.32 to i64
  %threads.32 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %threads = zext i32 %threads.32 to i64
  br label %head
head:
  %i = phi i64 [%thread, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to
  %next = add i64 %i, %threads
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret void
}
