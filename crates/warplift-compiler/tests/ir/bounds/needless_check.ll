; A check that the loop's own test rules out is removed with no copy, but not one that is off by one.
; run: bounds

declare void @panic(i64) noreturn

; check: @within(
; not: freeze
; not: @panic
; check: ret void
define void @within(ptr %x, i64 %len, i64 %other) {
entry:
  %n = call i64 @llvm.umin.i64(i64 %len, i64 %other)
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %half = lshr i64 %i, 1
  %inside = icmp ult i64 %half, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %half
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %half)
  unreachable
done:
  ret void
}

; check: @one_past(
; not: freeze
; check: br i1 %inside, label %access, label %fail
define void @one_past(ptr %x, i64 %len) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %len
  br i1 %more, label %check, label %done
check:
  %after = add i64 %i, 1
  %inside = icmp ult i64 %after, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %after
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %after)
  unreachable
done:
  ret void
}
