//! Chooses the variant of a kernel that runs one launch, and prepares what it takes.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use warplift_abi::image::Variant;

use super::check;
use super::rules::Values;
use crate::driver::Shape;
use crate::error::Result;
use crate::modules::condition::Reciprocals;
use crate::modules::instance::Function;
use crate::{CudaFunction, CudaModule, LaunchConfig};

/// An entry, and the pointers to its parameters.
type Choice<'a> = (&'a Arc<Function>, &'a mut [*mut c_void]);

/// Holds the parameters of a variant that takes more than its kernel does.
pub(super) struct Room {
    reciprocals: Reciprocals,
    params: [MaybeUninit<*mut c_void>; Variant::MOST_PARAMS + Variant::MOST_DIVISORS],
}

impl Room {
    #[inline]
    pub fn new() -> Self {
        Self { reciprocals: Reciprocals::default(), params: [MaybeUninit::uninit(); _] }
    }

    fn extend(&mut self, params: &[*mut c_void], count: usize) -> &mut [*mut c_void] {
        let added = self.reciprocals[..count].iter_mut();
        let all = params.iter().copied().chain(added.map(|own| std::ptr::from_mut(own).cast()));
        let used = &mut self.params[..params.len() + count];
        used.iter_mut().zip(all).for_each(|(place, pointer)| _ = place.write(pointer));
        // SAFETY: each has just been written.
        unsafe { &mut *(std::ptr::from_mut(used) as *mut [*mut c_void]) }
    }
}

/// The name of the entry that a plain launch would run.
///
/// # Safety
/// `params` must point to the bytes of each of the kernel's parameters.
pub unsafe fn chosen_entry(
    CudaFunction { function, module }: &CudaFunction,
    config: LaunchConfig,
    params: &mut [*mut c_void],
) -> Result<&'static str> {
    let shape = Shape::new(config, None, false);
    // SAFETY: the caller's promise.
    unsafe { Ok(choose(module, function, &shape, params, &mut Room::new())?.0.entry) }
}

/// The first variant whose predicate holds and which fits the device, or else `function` itself.
///
/// It may load the variant. So call it before taking any buffer's lock, as setting a constant takes
/// the loader's lock first.
///
/// # Safety
/// `params` must point to the bytes of each parameter that the image lists.
#[inline]
pub(super) unsafe fn choose<'a>(
    module: &Arc<CudaModule>,
    function: &'a Arc<Function>,
    shape: &Shape,
    params: &'a mut [*mut c_void],
    room: &'a mut Room,
) -> Result<Choice<'a>> {
    // An attribute that the program sets through the raw handle would not reach a variant.
    if function.variants.is_empty() || function.escaped.load(Ordering::Relaxed) {
        return Ok((function, params));
    }
    // SAFETY: the caller's promise.
    unsafe { search(module, function, shape, params, room) }
}

/// # Safety
/// As for [`choose`].
unsafe fn search<'a>(
    module: &Arc<CudaModule>,
    function: &'a Arc<Function>,
    shape: &Shape,
    params: &'a mut [*mut c_void],
    room: &'a mut Room,
) -> Result<Choice<'a>> {
    // A field may be the unused payload of an enum. Its bytes count as whatever the driver will copy.
    let opaque = std::hint::black_box(&*params);
    // SAFETY: the caller's promise, and the image's predicates were checked against its listing.
    let values = unsafe { Values::new(&shape.config, opaque) };
    for (condition, loaded) in &function.variants {
        let Some(()) = condition.evaluate(&values, &mut room.reciprocals) else { continue };
        let candidate = match loaded.get() {
            Some(candidate) => candidate,
            None => module
                .instance
                .function(&condition.variant.entry)
                .map(|new| loaded.get_or_init(|| new))?,
        };
        // It may have more registers than the entry that the launch was checked against.
        let shared_bytes = shape.config.shared_mem_bytes;
        if check::function(candidate.entry, module, candidate, shape, shared_bytes).is_ok() {
            let listed = candidate.listed.map_or(0, |listed| listed.params.len());
            return Ok(match candidate.reciprocals {
                0 => (candidate, params),
                count => (candidate, room.extend(&params[..listed], count)),
            });
        }
    }
    Ok((function, params))
}
