; Later passes must still see the address of an atomic and of a local array. A square has no stride,
; and the checked copy of a loop is best small.
; run: strides
; unchanged: @atomic @local @square @checked

define void @atomic(ptr %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %to = getelementptr float, ptr %x, i64 %i
  store atomic float 1.0, ptr %to monotonic, align 4
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @local(ptr %x, i64 %n) {
entry:
  %array = alloca [64 x float]
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %to = getelementptr float, ptr %array, i64 %i
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @square(ptr %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %index = mul i64 %i, %i
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @checked(ptr %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %to = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.runtime.disable"}
