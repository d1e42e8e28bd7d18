//! Mapped memory on one device, and `multimem` across two.

use warplift::memory::{memcpy_dtoh_async, memcpy_htod_sync};
use warplift::vmm::*;
use warplift::*;

use crate::harness::{Outcome, line};

#[cuda_module]
mod kernels {
    use super::*;

    /// Replaces each word with the greatest of its copies, plus 100.
    #[kernel]
    pub unsafe fn greatest(words: u64) {
        let word = words + 4 * u64::from(thread::threadIdx_x());
        let most: i32;
        // SAFETY: the host maps a word for each thread.
        unsafe {
            ptx_asm!("multimem.ld_reduce.relaxed.sys.global.max.s32 %0, [%1];", out("=r") most, in("l") word, clobber("memory"));
            ptx_asm!("multimem.st.relaxed.sys.global.s32 [%0], %1;", in("l") word, in("r") most, clobber("memory"));
            ptx_asm!("multimem.red.relaxed.sys.global.add.s32 [%0], %1;", in("l") word, in("r") 100, clobber("memory"));
        }
    }
}

fn read(ctx: &std::sync::Arc<CudaContext>, address: u64) -> Result<[i32; 3], DriverError> {
    let mut words = [0; 3];
    ctx.bind_to_thread()?;
    // SAFETY: the callers map that much, and the wait comes before `words` is read.
    unsafe { memcpy_dtoh_async(words.as_mut_ptr(), address, 12, std::ptr::null_mut()) }?;
    ctx.synchronize().map(|()| words)
}

#[test]
fn two_mappings_show_one_memory() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let size = allocation_granularity(ctx.cu_device())?;
    assert!(PhysicalAllocation::new(ctx.cu_device(), size + 1).is_err());
    let memory = PhysicalAllocation::new(ctx.cu_device(), size)?;
    let range = VirtualReservation::new(2 * size, 0)?;
    let starts = [range.base(), range.base() + size as u64];
    let _mappings =
        [Mapping::new(starts[0], size, &memory, 0)?, Mapping::new(starts[1], size, &memory, 0)?];
    assert!(Mapping::new(starts[1], size, &memory, 0).is_err());
    drop(memory);
    set_access(range.base(), 2 * size, &[ctx.cu_device()])?;
    // SAFETY: the range is mapped.
    unsafe { memcpy_htod_sync(starts[0], [1, 2, 3].as_ptr(), 12) }?;
    assert_eq!(read(&ctx, starts[1])?, [1, 2, 3]);
    Ok(())
}

#[test]
fn multimem_combines_and_updates_every_copy() -> Outcome {
    if CudaContext::device_count()? < 2 || !multicast_supported(0)? {
        eprintln!("skipped: this needs multicast");
        return Ok(());
    }
    if !crate::has_cuda_12(1) {
        return Ok(());
    }
    let contexts = [CudaContext::new(0)?, CudaContext::new(1)?];
    let size = multicast_granularity(2, 2 << 20, MulticastGranularity::Minimum)?;
    let object = MulticastObject::new(2, size)?;
    let range = VirtualReservation::new(3 * size, size)?;
    let start = |slot: usize| range.base() + (slot * size) as u64;
    contexts.iter().try_for_each(|ctx| object.add_device(ctx.cu_device()))?;
    let all = Mapping::new_multicast(start(2), size, &object, 0)?;
    let ctx = &contexts[0];
    set_access(all.va(), size, &[ctx.cu_device()])?;
    let mut held = Vec::new();
    for (ctx, words) in contexts.iter().zip([[-5, 7, -1], [3, -9, -2]]) {
        let memory = PhysicalAllocation::new(ctx.cu_device(), size)?;
        let own = start(ctx.ordinal());
        held.push((Mapping::new(own, size, &memory, 0)?, object.bind_mem(0, &memory, 0, size)?));
        set_access(own, size, &[ctx.cu_device()])?;
        ctx.bind_to_thread()?;
        // SAFETY: the range is mapped.
        unsafe { memcpy_htod_sync(own, words.as_ptr(), 12) }?;
    }
    // SAFETY: the mapping outlives the wait in `read`.
    unsafe { kernels::load(ctx)?.greatest(&ctx.default_stream(), line(1, 3, 0), all.va()) }?;
    for ctx in &contexts {
        assert_eq!(read(ctx, start(ctx.ordinal()))?, [103, 107, 99]);
    }
    Ok(())
}
