; Accesses a constant apart share one pointer.
; run: strides

; check: @pairs(
; check: $(at=$V) = phi ptr
; not: phi ptr
; check: ptr $at, i64 0
; nextln: store
; nextln: ptr $at, i64 4
; nextln: store
; check: ptr $at, i64 8
define void @pairs(ptr %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %even = shl i64 %i, 1
  %odd = or disjoint i64 %even, 1
  %to0 = getelementptr float, ptr %x, i64 %even
  store float 1.0, ptr %to0
  %to1 = getelementptr float, ptr %x, i64 %odd
  store float 1.0, ptr %to1
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
