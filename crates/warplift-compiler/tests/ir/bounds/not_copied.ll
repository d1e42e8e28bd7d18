; The standard library's loops are left alone, and so is assembly that declares a name, which a
; copy would declare twice.
; run: bounds
; unchanged: @"core::slice::fill"

declare void @panic(i64) noreturn

define void @"core::slice::fill"(ptr %x, i64 %len, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret void
}

; check: @declares(
; not: freeze
; check: br i1 %inside, label %access, label %fail
define void @declares(ptr %x, i64 %len, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to
  call void asm sideeffect ".reg .b32 counter;", ""()
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret void
}

; check: @declares_in_a_scope(
; check: br label %head
; check: head:
; not: label %fail
; check: br label %head
; check: label %fail
; check: !llvm.loop
define void @declares_in_a_scope(ptr %x, i64 %len, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %access]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %access, label %fail
access:
  %to = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to
  call void asm sideeffect "{ .reg .b32 counter; }", ""()
  %next = add i64 %i, 1
  br label %head
fail:
  call void @panic(i64 %i)
  unreachable
done:
  ret void
}
