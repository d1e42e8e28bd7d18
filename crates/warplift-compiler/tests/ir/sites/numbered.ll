; A `Location` that only a panic's report reads becomes a number. One that is also stored stays.
; run: sites
; kernel: kernel

@file = constant [7 x i8] c"main.rs"
@reported = constant {ptr, i64, i32, i32} {ptr @file, i64 7, i32 12, i32 5}
@kept = constant {ptr, i64, i32, i32} {ptr @file, i64 7, i32 13, i32 5}
declare i64 @warplift.site(ptr)

define void @reports(ptr %location) {
  call i64 @warplift.site(ptr %location)
  ret void
}

define void @keeps(ptr %location, ptr %slot) {
  store ptr %location, ptr %slot
  call i64 @warplift.site(ptr %location)
  ret void
}

; check: @kernel(
; nextln: @reports(ptr inttoptr
; nextln: @keeps(ptr @kept,
; check: file: "main.rs", line: 12, column: 5, kernels: [0] }]
define void @kernel(ptr %slot) {
  call void @reports(ptr @reported)
  call void @keeps(ptr @kept, ptr %slot)
  ret void
}
