; LLVM writes `len - 1 - i` as `len + (i ^ -1)`, which has a stride too.
; run: strides

; check: $(last=$V) = add i64 $V, -1
; nextln: $(start=$V) = mul i64 $last, 4
; nextln: ptr %x, i64 $start
; check: $(at=$V) = phi ptr
; check: ptr $at, i64 -4
define void @reversed(ptr %x, i64 %len) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %complement = xor i64 %i, -1
  %index = add i64 %len, %complement
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %len
  br i1 %more, label %loop, label %done
done:
  ret void
}
