; A 32-bit index has a stride only if it promises not to wrap.
; run: strides

; check: @never_wraps(
; check: mul.wide.u32
; sameln: (i32 %first, i32 4)
; check: $(at=$V) = phi ptr
; check: ptr $at, i64 4
define void @never_wraps(ptr %x, i32 %n, i32 %first) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = add nuw i32 %first, %i
  %index = zext i32 %sum to i64
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; check: @may_wrap(
; not: phi ptr
; check: %sum = add i32
; nextln: (i32 %sum, i32 4)
define void @may_wrap(ptr %x, i32 %n, i32 %first) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = add i32 %first, %i
  %index = zext i32 %sum to i64
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
