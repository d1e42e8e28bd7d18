; `#[unroll]` and `#[unroll(3)]` leave a call in the loop, which becomes its metadata.
; run: unroll-requests

declare void @warplift.unroll(i32)

; check: @fully(
; not: call
; check: !llvm.loop
define void @fully(ptr %x, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @warplift.unroll(i32 0)
  %next = add i64 %i, 1
  br label %head
done:
  ret void
}

; check: @by_three(
; not: call
; check: !llvm.loop
; check: "llvm.loop.unroll.full"
; check: "llvm.loop.unroll.count", i32 3
define void @by_three(ptr %x, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @warplift.unroll(i32 3)
  %next = add i64 %i, 1
  br label %head
done:
  ret void
}
