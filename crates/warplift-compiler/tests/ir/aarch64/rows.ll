; NEON and assembly become calls of the device library's rows. What has no row is left for validation.
; run: aarch64 llvm:always-inline,instcombine
; helper: aarch64 uaddl = add
; helper: aarch64 add = add

define i64 @add(i64 %x, i64 %y, i64 %z, i32 %bits) {
  %sum = add i64 %x, %y
  ret i64 %sum
}

; check: @across(
; nextln: ret i32 131073
define i32 @across() {
  %sum = call i32 @llvm.aarch64.neon.uaddlv.i32.v4i16(<4 x i16> <i16 -1, i16 -1, i16 1, i16 2>)
  ret i32 %sum
}

; check: @pairwise(
; nextln: <i32 3, i32 30>
define <2 x i32> @pairwise() {
  %sums = call <2 x i32> @llvm.aarch64.neon.addp.v2i32(<2 x i32> <i32 1, i32 2>, <2 x i32> <i32 10, i32 20>)
  ret <2 x i32> %sums
}

; check: @narrow_register(
; nextln: ret i64 15
define i64 @narrow_register() {
  %sum = call i64 asm "add ${0:w}, ${1:w}, #0x10 // wraps", "=r,r"(i64 -1)
  ret i64 %sum
}

; check: @unknown(
; nextln: @llvm.aarch64.crc32w
; nextln: lsl 3
define i64 @unknown(i32 %x) {
  %hash = call i32 @llvm.aarch64.crc32w(i32 %x, i32 %x)
  %sum = call i64 asm "add ${0}, ${1}, ${1}, lsl 3", "=r,r"(i32 %hash)
  ret i64 %sum
}
