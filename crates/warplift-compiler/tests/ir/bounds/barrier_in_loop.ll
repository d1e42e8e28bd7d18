; All the threads of a block must wait at the same copy of a barrier, so the guard may not read a
; thread's index. Only a kernel knows what is uniform, so another function is not copied.
; run: bounds
; kernel: kernel

declare void @panic(i64) noreturn

; check: @kernel(
; check: freeze i64 %n
; not: sreg.tid.x
; not: %thread
; check: sreg.ntid.x
; not: sreg.tid.x
; not: %thread
; check: br label %head
; check: head:
; not: label %fail
; check: br label %head
; check: label %fail
; check: !llvm.loop
define void @kernel(ptr %x, i64 %len, i64 %n) {
entry:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %thread = zext i32 %thread.32 to i64
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %index = add i64 %thread, %i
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

; check: @helper(
; not: freeze
; check: br i1 %inside, label %access, label %fail
define void @helper(ptr %x, i64 %len, i64 %n) {
entry:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %thread = zext i32 %thread.32 to i64
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %index = add i64 %thread, %i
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
