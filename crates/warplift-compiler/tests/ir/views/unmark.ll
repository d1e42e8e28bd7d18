; The mark becomes a cast through global memory, from which the back end infers each access's space.
; run: views-unmark
; check: $(global=$V) = addrspacecast ptr %view to ptr addrspace(1)
; nextln: $(generic=$V) = addrspacecast ptr addrspace(1) $global to ptr
; nextln: load float, ptr $generic
declare ptr @warplift.view.read_only(ptr)

define float @helper(ptr %view) {
  %start = call ptr @warplift.view.read_only(ptr %view)
  %value = load float, ptr %start
  ret float %value
}
