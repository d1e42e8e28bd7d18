//! The attributes find their paths through `cuda-device`, and their output needs no `std`.

#![no_std]
#![deny(warnings)]

use cuda_core::{BlockRequirement, DeviceCopy, KernelLaunchContract};
use cuda_device::{
    ConstantMemory, DisjointSlice, constant, kernel, launch_bounds, launch_contract,
};
use cuda_host::{CudaKernel, cuda_module};

/// Hides the package's own dependency on `warplift`, which a cuda-oxide program does not have.
extern crate core as warplift;

#[derive(Clone, Copy, DeviceCopy)]
struct Wrapped<T>(T);

#[cuda_module]
mod kernels {
    use super::*;

    #[constant]
    static VALUE: ConstantMemory<u32> = ConstantMemory::UNINIT;

    #[launch_contract(domain = 1)]
    #[kernel]
    #[launch_bounds(64)]
    fn broadcast(mut out: DisjointSlice<Wrapped<u32>>) {
        if let Some((cell, _)) = out.get_mut_indexed() {
            cell.0 = VALUE.get();
        }
    }
}

#[test]
fn markers_have_the_old_traits() {
    assert_eq!(kernels::__broadcast_CudaKernel::PTX_NAME, "broadcast");
    assert_eq!(kernels::__broadcast_CudaKernel::SPEC.block(), BlockRequirement::MaxThreads(64));
}

#[test]
fn tiles_lie_down_each_column_of_tiles() {
    let matrix: [u16; 256] = core::array::from_fn(|at| at as u16);
    let (mut by_rows, mut by_columns) = ([0; 256], [0; 256]);
    cuda_host::to_k_major_f16(&matrix, &mut by_rows, 16, 16);
    cuda_host::to_mn_major_f16(&matrix, &mut by_columns, 16, 16);
    assert_eq!([1, 8, 64, 128].map(|at| by_rows[at]), [1, 16, 128, 8]);
    assert_eq!([1, 8, 64, 128].map(|at| by_columns[at]), [16, 1, 128, 8]);
}

#[test]
fn a_family_picks_only_what_can_solve_the_problem() {
    use core::fmt::Error;
    use cuda_host::kernel_family::*;

    /// Its metadata is the size of its tiles.
    type Variant = KernelVariant<char, (), u32>;
    struct Size(u32);
    impl KernelProblem<Variant> for Size {
        type Rejection = Error;
        fn validate(&self, variant: &Variant) -> Result<(), Error> {
            self.0.is_multiple_of(*variant.metadata()).then_some(()).ok_or(Error)
        }
    }
    let variants = [Variant::new('a', (), 4), Variant::new('b', (), 8)];
    let family = KernelFamily::try_new("tiles", 1, variants).unwrap();
    let mut last =
        |_: KernelFamilyId, _: &Size, fit: &[&Variant]| Ok::<_, Error>(*fit[fit.len() - 1].id());
    let mut pick = |size, mode| {
        let picked = family.select(&Size(size), mode, &mut last, &mut NoKernelSelectionCache);
        picked.ok().map(|choice| *choice.variant().id())
    };
    assert_eq!(
        [16, 12, 3].map(|size| pick(size, SelectionMode::Auto)),
        [Some('b'), Some('a'), None]
    );
    assert_eq!(
        ['a', 'b', 'c'].map(|id| pick(12, SelectionMode::Force(id))),
        [Some('a'), None, None]
    );
}

#[test]
fn buffers_take_cuda_oxides_elements() -> Result<(), cuda_core::DriverError> {
    use cuda_core::{CudaContext, DeviceBuffer, PinnedHostBuffer};

    #[derive(Clone, Copy, Debug, PartialEq)]
    struct ByHand(u32);
    // SAFETY: any bytes are a `u32`.
    unsafe impl DeviceCopy for ByHand {}

    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    struct Pair<T>([T; 2], ByHand);

    fn round_trip<T: DeviceCopy>(value: T) -> Result<[[T; 2]; 1], cuda_core::DriverError> {
        let ctx = CudaContext::new(0)?;
        let stream = ctx.default_stream();
        let buffer = DeviceBuffer::from_host(&stream, &[[value; 2]])?;
        let mut pinned = PinnedHostBuffer::zeroed(&ctx, 1)?;
        buffer.copy_to_pinned_host(&stream, &mut pinned)?;
        Ok([pinned[0]])
    }

    assert_eq!(round_trip(ByHand(7))?, [[ByHand(7); 2]]);
    assert_eq!(round_trip((1_u8, 2.0_f32))?, [[(1, 2.0); 2]]);
    assert_eq!(round_trip(Pair([3_u32, 4], ByHand(5)))?, [[Pair([3, 4], ByHand(5)); 2]]);

    let stream = CudaContext::new(0)?.default_stream();
    let words = DeviceBuffer::from_host(&stream, &[[ByHand(1), ByHand(2)]])?;
    let mut words = words.cast_chunks::<u32>().unwrap().cast_elem::<ByHand>();
    assert_eq!(words.to_host_vec(&stream)?, [ByHand(1), ByHand(2)]);
    words.zero_async(&stream)?;
    assert_eq!(words.to_host_vec(&stream)?, [ByHand(0); 2]);
    Ok(())
}

#[test]
fn each_release_has_its_own_names_for_the_same_things() -> Result<(), cuda_core::DriverError> {
    use cuda_async::simt::device_box::DeviceBox;
    use cuda_core::simt::{CudaContext, DeviceBuffer, LaunchConfig};
    use cuda_core::{Context, Device, IntoResult, Stream};

    let device = Device::new(0)?;
    let ctx = device.primary_context()?;
    let (new, old): (&Context, &CudaContext) = (&ctx, &ctx);
    assert_eq!((new.device(), new.name()?), (device, old.device_name()?));
    assert!(Device::new(Device::device_count()? as usize).is_err());
    assert_eq!(LaunchConfig::for_num_elems(9), cuda_core::LaunchConfig::for_num_elems(9));

    let stream = ctx.new_stream()?;
    let [start, end] = [ctx.new_event_with_flags(Some(0))?, ctx.new_event(Some(0))?];
    start.record(&stream)?;
    let source = DeviceBuffer::from_host(&stream, &[1_u16, 2, 3])?;
    // SAFETY: every range is within three elements, and the stream outlives its borrower.
    let copy = unsafe {
        let (major, minor) = ctx.compute_capability()?;
        let name = cuda_core::get_device_sm_name(device.cu_device())?;
        assert_eq!(name.strip_prefix("sm_").map(str::parse), Some(Ok(10 * major + minor)));
        let borrowed = Stream::borrow_raw(stream.cu_stream().cast(), &ctx);
        let address = cuda_core::malloc_async(6, &borrowed)?;
        cuda_bindings::cuMemsetD16Async(address, 700, 3, stream.cu_stream()).result()?;
        cuda_core::memcpy_dtod_async::<u16>(address, source.cu_deviceptr(), 2, &borrowed)?;
        DeviceBox::<[u16]>::from_raw_parts(address, 3, stream.clone())
    };
    end.record(&stream)?;
    assert_eq!(copy.to_host_vec(&stream)?, [1, 2, 700]);
    assert!(start.elapsed_time(&end)? > 0.0);
    Ok(())
}
