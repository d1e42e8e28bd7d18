; A short counted loop that loads is unrolled four times, unless it must wait for other threads.
; run: unroll-choose
; unchanged: @waits @uncounted

; check: @loads(
; check: !llvm.loop
; check: "llvm.loop.unroll.count", i32 4
; not: unroll.full
define void @loads(ptr %x, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %from = getelementptr float, ptr %x, i64 %i
  load float, ptr %from
  %next = add i64 %i, 1
  br label %head
done:
  ret void
}

define void @waits(ptr %x, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %from = getelementptr float, ptr %x, i64 %i
  load float, ptr %from
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %i, 1
  br label %head
done:
  ret void
}

define void @uncounted(ptr %first) {
entry:
  br label %loop
loop:
  %node = phi ptr [%first, %entry], [%next, %loop]
  %next = load ptr, ptr %node
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %done
done:
  ret void
}
