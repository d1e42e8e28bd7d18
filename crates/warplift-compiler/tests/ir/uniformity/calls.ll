; Each call of a function has its own answer. A recursion ends, and passes its divergence on.
; run: uniformity
; kernel: caller
define void @caller(i32 %n) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
; check: %common: Grid.
  %common = call i32 @double(i32 %n)
; check: %own: Thread, from %own %twice %number %thread.
  %own = call i32 @double(i32 %thread)
; unordered: barrier in @even: Grid.
  call void @even(i32 %common)
; unordered: barrier in @uneven: Thread, from
  call void @uneven(i32 %own)
  ret void
}

define i32 @double(i32 %number) {
  %twice = shl i32 %number, 1
  ret i32 %twice
}

define void @even(i32 %depth) {
entry:
  %is_last = icmp eq i32 %depth, 0
  br i1 %is_last, label %end, label %deeper
deeper:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  %less = sub i32 %depth, 1
  call void @even(i32 %less)
  br label %end
end:
  ret void
}

define void @uneven(i32 %depth) {
entry:
  %is_last = icmp eq i32 %depth, 0
  br i1 %is_last, label %end, label %deeper
deeper:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  %less = sub i32 %depth, 1
  call void @uneven(i32 %less)
  br label %end
end:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
