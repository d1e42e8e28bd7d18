; Each entry waits first, and nothing that it reaches takes its inputs to be constant.
; run: dependent-launch
; arch: sm_90
; kernel: reads dependent_launch variant=variant
; kernel: plain
; check: define void @reads(ptr noalias %x, ptr noalias readonly byval([8 x i8]) %view)
; nextln: griddepcontrol.wait;
; sameln: .launch_dependents;
; not: invariant
; check: define void @variant(ptr noalias %x,
; nextln: griddepcontrol.wait;
; not: invariant
; check: define void @plain
; unchanged: @plain
define void @reads(ptr noalias readonly %x, ptr noalias readonly byval([8 x i8]) %view) {
  %first = load float, ptr %x, !invariant.load !{}
  call void @helper(ptr %x)
  ret void
}

define void @variant(ptr noalias readonly %x, ptr noalias readonly byval([8 x i8]) %view) {
  ret void
}

define void @helper(ptr %x) {
  %second = load float, ptr %x, !invariant.load !{}
  ret void
}

define void @plain(ptr noalias readonly %x) {
  %third = load float, ptr %x, !invariant.load !{}
  ret void
}
