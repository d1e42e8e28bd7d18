; `0..=last` gets a plain counter, and heeds its flag only if `last` is the greatest `u32`.
; run: bounds

declare void @use(i32)

; check: @inclusive(
; check: icmp ne i32 %last, -1
; check: $(counter=$V) = phi i32
; check: icmp ule i32 $counter, %last
; check: @use(i32 $counter)
; check: add i32 $counter, 1
define void @inclusive(i32 %last) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %exhausted = phi i1 [false, %entry], [%is_last, %body]
  %past = icmp ugt i32 %i, %last
  %stops = select i1 %exhausted, i1 true, i1 %past
  br i1 %stops, label %done, label %body
body:
  %short = icmp ult i32 %i, %last
  %is_last = xor i1 %short, true
  %step = zext i1 %short to i32
  %next = add i32 %i, %step
  call void @use(i32 %i)
  br label %head
done:
  ret void
}
