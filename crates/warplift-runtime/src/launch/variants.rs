//! Chooses the variant of a kernel that runs one launch.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::check;
use super::rules::Values;
use crate::CudaModule;
use crate::driver::Shape;
use crate::error::Result;
use crate::modules::instance::Function;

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
    params: &[*mut c_void],
) -> Result<&'a Arc<Function>> {
    if function.variants.is_empty() {
        return Ok(function);
    }
    // SAFETY: the caller's promise.
    unsafe { search(module, function, shape, params) }
}

/// # Safety
/// As for [`choose`].
unsafe fn search<'a>(
    module: &Arc<CudaModule>,
    function: &'a Arc<Function>,
    shape: &Shape,
    params: &[*mut c_void],
) -> Result<&'a Arc<Function>> {
    // SAFETY: the caller's promise, and the image's predicates were checked against its listing.
    let values = unsafe { Values::new(&shape.config, params) };
    for (variant, loaded) in &function.variants {
        // An attribute that the program sets through the raw handle would not reach a variant.
        if !variant.predicate.holds(&values) || function.escaped.load(Ordering::Relaxed) {
            continue;
        }
        let candidate = match loaded.get() {
            Some(candidate) => candidate,
            None => {
                module.instance.function(&variant.entry).map(|new| loaded.get_or_init(|| new))?
            }
        };
        // It may have more registers than the entry that the launch was checked against.
        let shared_bytes = shape.config.shared_mem_bytes;
        if check::function(candidate.entry, module, candidate, shape, shared_bytes).is_ok() {
            return Ok(candidate);
        }
    }
    Ok(function)
}
