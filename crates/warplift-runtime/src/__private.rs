//! What the macros' output and Warplift's other crates call. None of it is stable.

use std::sync::Arc;

use warplift_abi::image::Module;
use warplift_abi::printf;

pub use crate::driver::toolkit::find_tool;
use crate::driver::{Transfer, embedded};
pub use crate::launch::arguments::Arg;
pub use crate::launch::destination::{Deferred, Destination, Later};
pub use crate::launch::typed::{
    Kernel, function, launch, launch_checked, launch_prepared, prepare, prepare_any,
};
pub use crate::memory::loan::{Loan, error, foreign_stream};
use crate::modules::instance::Instance;
pub use crate::modules::shipped::{
    Shipped, is_shipped, load_shipped, shipped_constant, shipped_kernel,
};
use crate::streams::ordering::{Access, in_order};
use crate::{CudaContext, CudaModule, CudaStream, DriverError, EmbeddedModuleError};

/// The program's own kernels. A context loads them once.
pub fn load(context: &Arc<CudaContext>) -> Result<Arc<CudaModule>, EmbeddedModuleError> {
    // SAFETY: the compiler made these modules for this program.
    Ok(unsafe { load_compiled(context, embedded::modules()?) }?)
}

/// As [`load`], from the modules of any image.
///
/// # Safety
/// Each module must describe its code truly.
pub unsafe fn load_compiled(
    context: &Arc<CudaContext>,
    modules: &'static [Module],
) -> Result<Arc<CudaModule>, DriverError> {
    Ok(CudaModule::new(context, Instance::cached(context, modules)?))
}

/// Chooses the backend as a program with code of these [families](warplift_abi::target) would.
pub fn choose_backend(families: u32) -> Result<crate::Backend, DriverError> {
    crate::driver::backend_for(|| families)
}

/// The name in the PTX of the kernel with this key, if the program has an image that lists it.
pub fn entry_name(key: u128) -> Option<&'static str> {
    let modules = embedded::modules().ok()?.iter();
    let present = modules.clone().flat_map(|it| &it.kernels).map(|it| (it.key, &*it.entry));
    let absent = modules.flat_map(|it| &it.absent).map(|it| (it.key, &*it.entry));
    present.chain(absent).find_map(|(listed, entry)| (listed == key).then_some(entry))
}

/// Overwrites a `#[constant]` after the launches queued so far on any stream, and waits.
///
/// # Safety
/// The constant with this key must hold a `T`.
pub unsafe fn set_constant<T>(
    module: &CudaModule,
    key: u128,
    stream: Option<&CudaStream>,
    value: &T,
) -> Result<(), DriverError> {
    let instance = &module.instance;
    let statics = instance.listing.map_or(&[][..], |listing| &listing.statics);
    let Some(listed) = statics.iter().find(|listed| listed.key == Some(key)) else {
        return Err(DriverError::not_found(
            "the module lacks this constant: it is not this program's own PTX",
        ));
    };
    if listed.size != size_of::<T>() as u64 {
        let (path, size, given) = (&listed.path, listed.size, size_of::<T>());
        return Err(DriverError::invalid(format_args!("`{path}` has {size} bytes, not {given}")));
    }
    let default_stream = module.context().default_stream();
    let queue = &stream.unwrap_or(&default_stream).queue;
    queue.session.require_device_of(&instance.session, "the module")?;
    let from = std::ptr::from_ref(value).cast();
    let uses = [instance.constants.as_ref().map(|users| (users as _, Access::Write))];
    instance.parts.write(&listed.symbol, |copies| {
        // SAFETY: the sizes match, no kernel reads meanwhile, and `value` is borrowed until we have
        // waited.
        let upload = |&to| unsafe { queue.transfer(Transfer::Upload { to, from }, size_of::<T>()) };
        let queued = in_order(queue, uses, || copies.iter().try_for_each(upload));
        queued.and(queue.synchronize())
    })
}

/// A `gpu_printf!` that runs on the host.
#[inline(never)]
pub fn print_values(values: &[printf::Value<'_>]) {
    let mut bytes = Vec::new();
    printf::encode(values, |part| bytes.extend(part));
    print!("{}", crate::reports::print::printf::render(&bytes));
}
