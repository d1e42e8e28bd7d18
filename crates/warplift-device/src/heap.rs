//! A kernel's global allocator, on the driver's device heap, whatever allocator the host has.
//!
//! These are inlined down to `malloc` and `free`, which LLVM knows, so it removes a block that
//! nothing needs.

use core::ffi::c_void;

substitute! {
    "__rustc::__rust_alloc" => allocate;
    "__rustc::__rust_alloc_zeroed" => allocate_zeroed;
    "__rustc::__rust_realloc" => reallocate;
    "__rustc::__rust_dealloc" => deallocate;
    "__rustc::__rust_alloc_error_handler" => exhausted;
    "__rustc::__rust_no_alloc_shim_is_unstable_v2" => nothing;
}

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
}

/// The alignment of the driver's blocks.
const ALIGNMENT: usize = 16;

/// A block with a greater alignment lies within a larger one, whose address is stored before it.
#[inline(always)]
fn allocate(size: usize, align: usize) -> *mut u8 {
    if align <= ALIGNMENT {
        return malloc(size).cast();
    }
    let outer = malloc(size.saturating_add(align));
    if outer.is_null() {
        return outer.cast();
    }
    let block = outer.map_addr(|start| start.wrapping_add(align) & align.wrapping_neg());
    // SAFETY: from `ALIGNMENT` to `align` bytes of the outer block come before the inner.
    unsafe { block.cast::<*mut c_void>().wrapping_sub(1).write(outer) };
    block.cast()
}

/// # Safety
/// As for `GlobalAlloc::dealloc`.
#[inline(always)]
unsafe fn deallocate(block: *mut u8, _size: usize, align: usize) {
    let before = block.cast::<*mut c_void>().wrapping_sub(1);
    // SAFETY: `allocate` made the block with this alignment.
    unsafe { free(if align <= ALIGNMENT { block.cast() } else { before.read() }) }
}

#[inline(always)]
fn allocate_zeroed(size: usize, align: usize) -> *mut u8 {
    let block = allocate(size, align);
    if !block.is_null() {
        // SAFETY: the block has that size.
        unsafe { block.write_bytes(0, size) };
    }
    block
}

/// # Safety
/// As for `GlobalAlloc::realloc`.
#[inline]
unsafe fn reallocate(old: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    let new = allocate(new_size, align);
    if !new.is_null() {
        let kept = size.min(new_size);
        let (words, rest) = (kept / ALIGNMENT, kept % ALIGNMENT);
        let tail = kept.wrapping_sub(rest);
        // SAFETY: both blocks have `kept` bytes, and at least the driver's alignment.
        unsafe {
            new.cast::<u128>().copy_from_nonoverlapping(old.cast(), words);
            new.wrapping_add(tail).copy_from_nonoverlapping(old.wrapping_add(tail), rest);
            deallocate(old, size, align);
        }
    }
    new
}

#[cold]
#[inline(never)]
fn exhausted(size: usize, _align: usize) -> ! {
    panic!(
        "memory allocation of {size} bytes failed: the device heap is too small. Raise its size \
         with `CudaContext::set_heap_size`, before launching any kernel that allocates"
    )
}

#[inline(always)]
fn nothing() {}
