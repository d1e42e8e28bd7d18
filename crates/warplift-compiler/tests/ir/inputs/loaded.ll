; An input that is only loaded from goes through the read-only cache.
; run: inputs
; kernel: copy %x=input %out=slice
; check: define void @copy(ptr noalias readonly %x, ptr %out, i64 %i)
; check: usage of @copy %x: Cached
; not: usage
define void @copy(ptr %x, ptr %out, i64 %i) {
  %from = getelementptr float, ptr %x, i64 %i
  %value = load float, ptr %from
  store float %value, ptr %out
  ret void
}
