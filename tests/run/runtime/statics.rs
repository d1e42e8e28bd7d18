//! The host reads and writes a device's statics.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::prelude::*;

use crate::harness::{Outcome, line};

const ONE: LaunchConfig = line(1, 1, 0);

static ODOMETER: AtomicU32 = AtomicU32::new(1000);
static LEGS: [u32; 3] = [5, 20, 300];

#[cuda_module]
pub mod driving {
    use super::*;

    #[constant]
    static DETOUR: warplift::ConstantMemory<u32> = warplift::ConstantMemory::new(1);

    #[kernel]
    pub fn drive_leg(leg: usize) {
        ODOMETER.fetch_add(LEGS[leg] * DETOUR.get(), Relaxed);
    }
}

#[cuda_module]
mod towing {
    use super::*;

    #[kernel]
    pub fn tow_away() {
        ODOMETER.fetch_add(1, Relaxed);
    }
}

#[test]
fn one_copy_serves_every_module_of_a_context() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.new_stream()?;
    driving::load(&ctx)?.drive_leg_checked(&stream, ONE, 1)?;
    towing::load(&ctx)?.tow_away_checked(&stream, ONE)?;
    let read = |ctx| towing::load(ctx).unwrap().as_cuda_module().read_global::<u32>("ODOMETER");
    assert_eq!(read(&ctx)?, 1021);
    assert_eq!(read(&CudaContext::new(0)?)?, 1000);
    Ok(())
}

#[test]
fn only_a_mutable_static_of_the_right_size_is_written() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.new_stream()?;
    let kernels = driving::load(&ctx)?;
    let module = kernels.as_cuda_module();
    let path = concat!(module_path!(), "::ODOMETER");
    // SAFETY: both statics are made of integers, and no other thread has this context.
    unsafe {
        module.write_global(path, &7_u32)?;
        assert!(module.write_global(path, &7_u64).unwrap_err().to_string().contains("4 bytes"));
        let refusal = module.write_global("statics::LEGS", &[0_u32; 3]).unwrap_err();
        assert!(refusal.to_string().contains("immutable"), "{refusal}");
    }
    kernels.drive_leg_checked(&stream, ONE, 2)?;
    assert_eq!(module.read_global::<u32>(path)?, 307);
    assert_eq!(module.read_global::<[u32; 3]>("LEGS")?, LEGS);
    Ok(())
}

#[test]
fn each_launch_sees_the_constant_that_was_set_before_it() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let kernels = driving::load(&ctx)?;
    let (launches, setters) = (ctx.new_stream()?, ctx.new_stream()?);
    kernels.drive_leg_checked(&launches, ONE, 0)?;
    kernels.set_detour(&setters, &2)?;
    kernels.drive_leg_checked(&launches, ONE, 1)?;
    kernels.set_detour_blocking(&3)?;
    kernels.drive_leg_checked(&launches, ONE, 2)?;
    assert_eq!(kernels.as_cuda_module().read_global::<u32>("ODOMETER")?, 1000 + 5 + 40 + 900);
    Ok(())
}
