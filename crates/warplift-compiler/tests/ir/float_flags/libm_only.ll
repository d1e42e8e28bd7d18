; The volatile read with which `libm` raises a flag becomes ordinary. A user's stays.
; run: float-flags
; unchanged: @user

; check: @"libm::ceil"(
; not: volatile
; check: ret void
define void @"libm::ceil"() {
  %slot = alloca float
  load volatile float, ptr %slot
  ret void
}

define void @user() {
  %slot = alloca float
  load volatile float, ptr %slot
  ret void
}
