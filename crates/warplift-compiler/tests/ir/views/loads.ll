; A plain load is invariant if its address can only be in a view, as an iterator's is.
; run: views
; check: %element = load float, ptr %cursor, align 4, !invariant.load
; check: %optional = load float, ptr %found, align 4, !invariant.load
; unchanged: @either @volatile @writable
declare ptr @warplift.view(ptr)
declare ptr @warplift.view.read_only(ptr)

define float @iterates(ptr %view, ptr %end, i1 %is_found) {
entry:
  %start = call ptr @warplift.view.read_only(ptr %view)
  br label %loop
loop:
  %cursor = phi ptr [ %start, %entry ], [ %next, %loop ]
  %element = load float, ptr %cursor
  %next = getelementptr i8, ptr %cursor, i64 4
  %is_done = icmp eq ptr %next, %end
  br i1 %is_done, label %done, label %loop
done:
  %found = select i1 %is_found, ptr %cursor, ptr null
  %optional = load float, ptr %found
  ret float %optional
}

define float @either(ptr %view, ptr %output, i1 %choice) {
  %start = call ptr @warplift.view.read_only(ptr %view)
  %chosen = select i1 %choice, ptr %start, ptr %output
  %value = load float, ptr %chosen
  ret float %value
}

define float @volatile(ptr %view) {
  %start = call ptr @warplift.view.read_only(ptr %view)
  %value = load volatile float, ptr %start
  ret float %value
}

define float @writable(ptr %view) {
  %start = call ptr @warplift.view(ptr %view)
  %value = load float, ptr %start
  ret float %value
}
