; A loop over a small local array is unrolled whole, to keep the array in registers.
; run: unroll-choose

; check: @small(
; check: !llvm.loop
; check: "llvm.loop.unroll.full"
define void @small(ptr %x, i64 %n) {
entry:
  %array = alloca [16 x float]
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp ult i64 %i, 16
  br i1 %more, label %body, label %done
body:
  %from = getelementptr float, ptr %array, i64 %i
  load float, ptr %from
  %next = add i64 %i, 1
  br label %head
done:
  ret void
}
