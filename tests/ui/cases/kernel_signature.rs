//! Each mistake is one error, and the launches in `host` add none.
use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[inline]
    #[kernel]
    pub fn inline_before() {}

    #[kernel]
    #[inline(never)]
    pub fn inline_after<T: Copy>(_: T) {}

    #[kernel]
    #[cfg_attr(true, inline(always))]
    pub fn inline_by_cfg() {}

    #[kernel]
    pub fn returns(x: u32) -> u32 {
        x
    }

    #[kernel]
    pub async fn asynchronous() {}

    #[kernel]
    pub const fn constant_function() {}

    #[kernel]
    pub extern "C" fn foreign() {}

    #[kernel]
    pub fn opaque(_: impl Fn() + Copy) {}

    #[kernel]
    pub fn reference(_: &u32) {}

    #[kernel]
    #[kernel]
    pub fn twice() {}

    #[kernel]
    #[device]
    pub fn kernel_then_device() {}

    #[device]
    #[kernel]
    pub fn device_then_kernel() {}

    #[kernel]
    pub fn as_cuda_module() {}
}

#[kernel]
struct NotAFunction;

#[kernel]
static NOR_THIS: u32 = 0;

impl NotAFunction {
    #[kernel]
    fn method(&self) {}
}

#[kernel]
fn grid_constants(
    #[grid_constant] _value: u32,
    #[grid_constant] _mutable: &mut u32,
    #[grid_constant] _kept: &'static u32,
    #[grid_constant] _slice: &[u32],
    #[grid_constant(64)] _option: &u32,
) {
}

fn host(module: &kernels::LoadedModule, stream: &CudaStream, config: LaunchConfig) {
    let _ = module.inline_before_checked(stream, config);
    let _ = module.inline_after_checked(stream, config, NOR_THIS);
    let _ = module.returns_checked(stream, config, 1);
    let _ = module.opaque_checked(stream, config, || ());
    let _ = module.reference_checked(stream, config, &1);
    let _ = module.twice_checked(stream, config);
    let _ = module.kernel_then_device_checked(stream, config);
    let _ = module.device_then_kernel_checked(stream, config);
    NotAFunction.method();
}

fn main() {
    let _ = host;
}
