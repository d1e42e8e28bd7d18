; Each field on the stack has its own answer, in a callee too, until its address gets away.
; run: uniformity
; kernel: fields
define void @fields(i32 %n, ptr %out) {
entry:
  %pair = alloca [2 x i32]
  %flag = alloca i32
  %lent = alloca i32
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 %n, ptr %pair
  store i32 %thread, ptr %second
  store i32 0, ptr %flag
  store i32 0, ptr %lent
  store ptr %lent, ptr %out
; check: %common: Grid.
  %common = call i32 @read(ptr %pair)
; check: %own: Thread, from %own %field %thread.
  %own = call i32 @read(ptr %second)
; check: %escaped: Thread.
  %escaped = load i32, ptr %lent
  %low = icmp ult i32 %thread, 16
  br i1 %low, label %then, label %join
then:
  store i32 1, ptr %flag
  br label %join
join:
; check: %set_by_some: Thread, from %set_by_some %low %thread.
  %set_by_some = load i32, ptr %flag
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define i32 @read(ptr %from) {
  %field = load i32, ptr %from
  ret i32 %field
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
