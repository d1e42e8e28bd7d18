; An operand that must be a constant is refused only where it is not one.
; run: late-operands

define void @waits(i32 %count) {
  call void asm sideeffect "wait $0;", "r"(i32 2) "warplift-op"="wait known=0"
  call void asm sideeffect "wait $0;", "r"(i32 %count) "warplift-op"="wait known=0" ; error: `wait` needs a constant
  ret void
}
