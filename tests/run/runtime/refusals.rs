//! A safe launch refuses what would lead a kernel into the host's memory, and nothing else.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::LaunchContractError::{self, HostAddress};
use warplift::prelude::*;

const ONE: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn evaluate<F: Fn() -> u64 + Copy + Send + Sync>(f: F, mut out: DisjointSlice<u64>) {
        if let Some(out) = out.get_mut(thread::index_1d()) {
            *out = f();
        }
    }

    /// # Safety
    /// Nothing else may use `total`.
    #[kernel]
    pub unsafe fn add_through_a_cast(amount: &[u32], total: &[u32]) {
        // SAFETY: the caller's promise, and a device's buffer is writable.
        unsafe { AtomicU32::from_ptr(total.as_ptr().cast_mut()) }.fetch_add(amount[0], Relaxed);
    }
}

fn evaluate(f: impl Fn() -> u64 + Copy + Send + Sync) -> Result<u64, LaunchContractError> {
    let ctx = CudaContext::new(0)?;
    let (stream, module) = (ctx.default_stream(), kernels::load(&ctx).unwrap());
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    module.evaluate_checked(&stream, ONE, f, &mut out)?;
    Ok(out.to_host_vec(&stream)?[0])
}

#[track_caller]
fn assert_refused(outcome: Result<u64, LaunchContractError>) {
    assert!(matches!(outcome, Err(HostAddress { parameter: "f", .. })), "{outcome:?}");
}

#[test]
fn host_references_are_refused_wherever_they_hide() {
    let (number, numbers) = (black_box(5_u64), vec![1_u64, 2, 3]);
    assert_refused(evaluate(|| number + 1));
    let slice = &numbers[..];
    assert_refused(evaluate(move || slice.iter().sum()));
    let nested = (1_u8, [None, Some(&number)]);
    assert_refused(evaluate(move || nested.1[usize::from(nested.0)].map_or(0, |n| *n)));
    let text = black_box("static");
    assert_refused(evaluate(move || text.as_bytes()[0].into()));
}

#[test]
fn function_pointers_and_trait_objects_are_refused() {
    let pointer: fn() -> u64 = || 1;
    assert_refused(evaluate(pointer));
    let object: &(dyn Fn() -> u64 + Sync) = &|| 2;
    assert_refused(evaluate(object));
}

#[test]
fn values_that_only_look_like_addresses_pass() {
    let local = 5_u64;
    let address = std::ptr::from_ref(&local).addr() as u64;
    assert_eq!(evaluate(move || address + 1).unwrap(), address + 1);
    let absent: Option<&u64> = black_box(None);
    assert_eq!(evaluate(move || absent.map_or(9, |n| *n)).unwrap(), 9);
}

#[test]
fn a_slice_that_is_written_by_a_cast_may_not_also_be_a_cached_input() {
    let ctx = CudaContext::new(0).unwrap();
    let (stream, module) = (ctx.default_stream(), kernels::load(&ctx).unwrap());
    let [a, b] = [[1_u32], [2]].map(|data| DeviceBuffer::from_host(&stream, &data).unwrap());
    // SAFETY: the first launch is refused, and in the second nothing else uses `b`.
    unsafe {
        let refusal = module.add_through_a_cast(&stream, ONE, &a, &a).unwrap_err();
        assert!(refusal.to_string().contains("`total`, which overlaps `amount`"), "{refusal}");
        module.add_through_a_cast(&stream, ONE, &a, &b).unwrap();
    }
    assert_eq!(b.to_host_vec(&ctx.new_stream().unwrap()).unwrap(), [3]);
}
