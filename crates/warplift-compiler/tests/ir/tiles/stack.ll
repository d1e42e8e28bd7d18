; A scope gets as many stages as leave room for the scopes in it, and the next one has its memory again.
; run: tile-memory
; arch: sm_80
; kernel: nested block=256,1,1
; check: store volatile i32 256
; check: store volatile i32 2
; check: store volatile i32 3, ptr addrspacecast (ptr addrspace(3) @__tile_smem to ptr)
; check: store volatile i32 4, ptr getelementptr
; sameln: @__tile_smem
; sameln: 65536
; check: store volatile i32 5, ptr addrspacecast (ptr addrspace(3) @__tile_smem to ptr)
; check: @nested takes 86016 dynamic bytes
define void @nested(ptr %out) {
  %threads = call i32 @warplift.tile.threads(i64 1)
  store volatile i32 %threads, ptr %out
  %ring = call ptr @warplift.tile.open(i64 2, i64 32768, i64 4, i64 0)
  %stages = call i32 @warplift.tile.stages(i64 3)
  store volatile i32 %stages, ptr %out
  store volatile i32 3, ptr %ring
  call void @helper(i32 4)
  call void @warplift.tile.close(i64 4)
  call void @helper(i32 5)
  ret void
}

define void @helper(i32 %value) noinline {
  %buffer = call ptr @warplift.tile.open(i64 2, i64 20480, i64 1, i64 0)
  store volatile i32 %value, ptr %buffer
  call void @warplift.tile.close(i64 4)
  ret void
}

declare i32 @warplift.tile.threads(i64)
declare ptr @warplift.tile.open(i64, i64, i64, i64)
declare i32 @warplift.tile.stages(i64)
declare void @warplift.tile.close(i64)
