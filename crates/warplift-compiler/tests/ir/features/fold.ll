; Each question gets the processor's answer, and only what a kernel reaches counts as asked.
; run: features-asked features-answer llvm:instcombine<no-verify-fixpoint>,simplifycfg
; arch: sm_90
; kernel: choose
; check: define void @choose
; check: call void @ampere()
; nextln: call void @fallback()
; nextln: ret void
; check: asked: [Sm80, Wgmma]
declare i1 @warplift.has_feature(i32)
declare void @ampere()
declare void @hopper()
declare void @fallback()

define void @choose() {
  %has_sm80 = call i1 @warplift.has_feature(i32 0)
  br i1 %has_sm80, label %newer, label %next
newer:
  call void @ampere()
  br label %next
next:
  %has_wgmma = call i1 @warplift.has_feature(i32 5)
  br i1 %has_wgmma, label %specific, label %other
specific:
  call void @hopper()
  ret void
other:
  call void @fallback()
  ret void
}

define i1 @unreached() {
  %has_sm86 = call i1 @warplift.has_feature(i32 1)
  ret i1 %has_sm86
}
