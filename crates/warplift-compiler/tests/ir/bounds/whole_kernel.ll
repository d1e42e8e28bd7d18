; A kernel with no loop gets one guard for all its checks, unless that would copy a barrier.
; run: bounds
; kernel: stencil
; kernel: with_barrier

declare void @panic(i64) noreturn

; check: @stencil(
; check: $(len=$V) = freeze i64 %len
; nextln: sreg.ntid.x
; check: $(last=$V) = add i64 $V, 4
; nextln: icmp ugt i64 $len, $last
; check: entry:
; not: br i1
; check: ret void
; check: @panic
define void @stencil(ptr %x, i64 %len) {
entry:
  %i.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %i.32 to i64
  %at0 = add i64 %i, 0
  %in0 = icmp ult i64 %at0, %len
  br i1 %in0, label %ok0, label %fail
ok0:
  %to0 = getelementptr float, ptr %x, i64 %at0
  store float 1.0, ptr %to0
  %at1 = add i64 %i, 1
  %in1 = icmp ult i64 %at1, %len
  br i1 %in1, label %ok1, label %fail
ok1:
  %to1 = getelementptr float, ptr %x, i64 %at1
  store float 1.0, ptr %to1
  %at2 = add i64 %i, 2
  %in2 = icmp ult i64 %at2, %len
  br i1 %in2, label %ok2, label %fail
ok2:
  %to2 = getelementptr float, ptr %x, i64 %at2
  store float 1.0, ptr %to2
  %at3 = add i64 %i, 3
  %in3 = icmp ult i64 %at3, %len
  br i1 %in3, label %ok3, label %fail
ok3:
  %to3 = getelementptr float, ptr %x, i64 %at3
  store float 1.0, ptr %to3
  %at4 = add i64 %i, 4
  %in4 = icmp ult i64 %at4, %len
  br i1 %in4, label %ok4, label %fail
ok4:
  %to4 = getelementptr float, ptr %x, i64 %at4
  store float 1.0, ptr %to4
  %at5 = add i64 %i, 5
  %in5 = icmp ult i64 %at5, %len
  br i1 %in5, label %ok5, label %fail
ok5:
  %to5 = getelementptr float, ptr %x, i64 %at5
  store float 1.0, ptr %to5
  ret void
fail:
  call void @panic(i64 %len)
  unreachable
}

; check: @with_barrier(
; not: freeze
; check: br i1 %in0
; check: br i1 %in5
define void @with_barrier(ptr %x, i64 %len) {
entry:
  %i.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %i.32 to i64
  %at0 = add i64 %i, 0
  %in0 = icmp ult i64 %at0, %len
  br i1 %in0, label %ok0, label %fail
ok0:
  %to0 = getelementptr float, ptr %x, i64 %at0
  store float 1.0, ptr %to0
  %at1 = add i64 %i, 1
  %in1 = icmp ult i64 %at1, %len
  br i1 %in1, label %ok1, label %fail
ok1:
  %to1 = getelementptr float, ptr %x, i64 %at1
  store float 1.0, ptr %to1
  %at2 = add i64 %i, 2
  %in2 = icmp ult i64 %at2, %len
  br i1 %in2, label %ok2, label %fail
ok2:
  %to2 = getelementptr float, ptr %x, i64 %at2
  store float 1.0, ptr %to2
  %at3 = add i64 %i, 3
  %in3 = icmp ult i64 %at3, %len
  br i1 %in3, label %ok3, label %fail
ok3:
  %to3 = getelementptr float, ptr %x, i64 %at3
  store float 1.0, ptr %to3
  %at4 = add i64 %i, 4
  %in4 = icmp ult i64 %at4, %len
  br i1 %in4, label %ok4, label %fail
ok4:
  %to4 = getelementptr float, ptr %x, i64 %at4
  store float 1.0, ptr %to4
  %at5 = add i64 %i, 5
  %in5 = icmp ult i64 %at5, %len
  br i1 %in5, label %ok5, label %fail
ok5:
  %to5 = getelementptr float, ptr %x, i64 %at5
  store float 1.0, ptr %to5
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
fail:
  call void @panic(i64 %len)
  unreachable
}
