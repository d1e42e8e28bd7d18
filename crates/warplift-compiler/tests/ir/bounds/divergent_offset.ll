; A loop with a barrier is not copied if its guard would need a value that differs between threads.
; Without the barrier, each thread can have its own guard.
; run: bounds
; kernel: with_barrier
; kernel: without

declare void @panic(i64) noreturn

; check: @with_barrier(
; not: freeze
; check: br i1 %inside, label %access, label %fail
define void @with_barrier(ptr %x, i64 %len, ptr %offsets, i64 %n) {
entry:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %thread = zext i32 %thread.32 to i64
  %own = getelementptr i64, ptr %offsets, i64 %thread
  %first = load i64, ptr %own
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
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %index)
  unreachable
done:
  ret void
}

; check: @without(
; check: freeze i64 %first
; check: br label %head
; check: head:
; not: label %fail
; check: br label %head
; check: label %fail
; check: !llvm.loop
define void @without(ptr %x, i64 %len, ptr %offsets, i64 %n) {
entry:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %thread = zext i32 %thread.32 to i64
  %own = getelementptr i64, ptr %offsets, i64 %thread
  %first = load i64, ptr %own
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
