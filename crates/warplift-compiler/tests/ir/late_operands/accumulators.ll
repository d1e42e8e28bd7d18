; Accumulators leave memory, and become outputs of the assembly that are tied to its inputs.
; run: late-operands

; not: alloca
; check: $(both=$V) = call { float, float } asm sideeffect "multiply", "=f,=f,l,0,1,~{memory}"
; sameln: (i64 %descriptor, float %initial, float 0.000000e+00)
; nextln: $(second=$V) = extractvalue { float, float } $both, 1
; nextln: ret float $second
define float @multiply(float %initial, i64 %descriptor) {
  %accumulators = alloca [2 x float]
  store float %initial, ptr %accumulators
  %second = getelementptr float, ptr %accumulators, i64 1
  store float 0.0, ptr %second
  call void asm sideeffect "multiply", "l,l,~{memory}"(ptr %accumulators, i64 %descriptor) "warplift-op"="multiply in_place=F32x2"
  %result = load float, ptr %second
  ret float %result
}
