//! Bulk copies of tensors' tiles, against a model that places one element at a time.

use warplift::barrier::*;
use warplift::tma::*;
use warplift::*;

use crate::harness::{line, stream};
use crate::{is_at_least, noise};

const ROOM: usize = 2048;

#[derive(Clone, Copy)]
pub struct Job {
    rank: usize,
    corner: [i32; 5],
    bytes: u32,
}

#[cuda_module]
mod kernels {
    use super::*;

    static mut TILE: SharedArray<u8, ROOM, 1024> = SharedArray::UNINIT;
    static mut LANDED: Barrier = Barrier::UNINIT;

    /// The descriptor's address must survive a call.
    #[inline(never)]
    unsafe fn fetch(tile: *mut u8, map: &TmaDescriptor, rank: usize, [x, y, z, u, v]: [i32; 5]) {
        let barrier = &raw mut LANDED;
        // SAFETY: the caller's promise.
        unsafe {
            match rank {
                1 => cp_async_bulk_tensor_1d_g2s(tile, map, x, barrier),
                2 => cp_async_bulk_tensor_2d_g2s(tile, map, x, y, barrier),
                3 => cp_async_bulk_tensor_3d_g2s(tile, map, x, y, z, barrier),
                4 => cp_async_bulk_tensor_4d_g2s(tile, map, x, y, z, u, barrier),
                _ => cp_async_bulk_tensor_5d_g2s(tile, map, x, y, z, u, v, barrier),
            }
        }
    }

    /// Loads a tile, copies its bytes to `seen`, and stores it through `to` unless that is null.
    #[kernel]
    pub unsafe fn round_trip(
        job: Job,
        from: TmaDescriptor,
        to: *const TmaDescriptor,
        seen: *mut u8,
    ) {
        let tile = (&raw mut TILE).cast::<u8>();
        let [x, y, z, u, v] = job.corner;
        // SAFETY: one thread runs this, and it waits for each copy.
        unsafe {
            prefetch_tensor_map(&from);
            let landed = TmaBarrierHandle::<Uninit>::from_static(&raw mut LANDED).init(1);
            fetch(tile, &from, job.rank, job.corner);
            landed.wait(landed.arrive_expect_tx(job.bytes));
            cp_async_bulk_s2g(seen, tile, job.bytes);
            cp_async_bulk_commit_group();
            match job.rank {
                _ if to.is_null() => {}
                1 => cp_async_bulk_tensor_1d_s2g(tile, to, x),
                2 => cp_async_bulk_tensor_2d_s2g(tile, to, x, y),
                3 => cp_async_bulk_tensor_3d_s2g(tile, to, x, y, z),
                4 => cp_async_bulk_tensor_4d_s2g(tile, to, x, y, z, u),
                _ => cp_async_bulk_tensor_5d_s2g(tile, to, x, y, z, u, v),
            }
            cp_async_bulk_commit_group();
            cp_async_bulk_wait_group_read(0);
            tile.write_bytes(0, 16);
        }
    }

    /// Each block adds a row of its own number to the tensor.
    #[kernel]
    pub unsafe fn add(#[grid_constant] map: &TmaDescriptor) {
        let tile = (&raw mut TILE).cast::<[f32; 8]>();
        // SAFETY: one thread runs this, and it waits for the copy.
        unsafe {
            *tile = [thread::blockIdx_x() as f32; 8];
            fence_proxy_async_shared_cta();
            cp_async_bulk_tensor_1d_reduce_add(tile.cast(), map, 4);
            cp_async_bulk_commit_group();
            cp_async_bulk_wait_group(0);
        }
    }

    /// Block 1 sends row 2 to blocks 0, 1 and 3, and block 2 fetches the first bytes for itself.
    #[kernel]
    #[cluster_launch(4)]
    pub unsafe fn multicast(maps: [TmaDescriptor; 2], plain: &[u32], mut out: DisjointSlice<u32>) {
        let tile = (&raw mut TILE).cast::<u8>();
        let rank = cluster::block_rank();
        // SAFETY: every block's barrier is ready before the copy, and no block leaves during it.
        unsafe {
            let landed = TmaBarrierHandle::<Uninit>::from_static(&raw mut LANDED).init(1);
            cluster::cluster_sync();
            if thread::threadIdx_x() == 0 {
                landed.arrive_expect_tx(128);
                let barrier = &raw mut LANDED;
                match rank {
                    1 => {
                        cp_async_bulk_tensor_2d_g2s_multicast(tile, &maps[1], 0, 2, barrier, 0b1011)
                    }
                    2 => cp_async_bulk_g2s(tile, plain.as_ptr().cast(), 128, barrier),
                    _ => {}
                }
            }
            while !landed.try_wait_parity(0) {}
            if let Some((value, _)) = out.get_mut_indexed() {
                *value = *tile.cast::<u32>().add(thread::threadIdx_x() as usize);
            }
            cluster::cluster_sync();
        }
    }
}

/// Loads one tile and stores it again. Each axis is its size, stride, tile, step and corner.
#[track_caller]
fn check<T: TmaElement + From<u8> + PartialEq + std::fmt::Debug + Send, const N: usize>(
    axes: [(usize, usize, usize, usize, i32); N],
    swizzle: TmaSwizzle,
    nan: Option<T>,
) {
    const OFFSET: usize = 16;
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let layout = TmaLayout::new(axes.map(|axis| axis.0), axes.map(|axis| axis.2)).offset(OFFSET);
    let layout = layout.strides(axes.map(|axis| axis.1)).steps(axes.map(|axis| axis.3));
    let layout = nan.map_or(layout, |_| layout.fill_with_nan()).swizzle(swizzle);
    let len = OFFSET + axes[N - 1].0 * axes[N - 1].1;
    let tensor: Vec<T> = (0..len as u32).map(|i| (noise(i) as u8 | 1).into()).collect();
    let stores = axes.iter().all(|axis| axis.4 >= 0);

    let count: usize = axes.iter().map(|axis| axis.2.div_ceil(axis.3)).product();
    let (mut tile, mut stored) = (vec![nan.unwrap_or(0.into()); count], vec![T::from(0); len]);
    for index in 0..count {
        let mut rest = index;
        let source = axes.iter().try_fold(OFFSET, |source, &(size, stride, tile, step, corner)| {
            let at = (rest % tile.div_ceil(step) * step).checked_add_signed(corner as isize);
            rest /= tile.div_ceil(step);
            Some(source + at.filter(|&at| at < size)? * stride)
        });
        let Some(source) = source else { continue };
        // CUTLASS's `Swizzle<B, 4, 3>`, where B is 1, 2 or 3.
        let byte = index * size_of::<T>();
        let place = byte ^ (byte >> 7 & ((1 << swizzle as usize) - 1)) << 4;
        tile[place / size_of::<T>()] = tensor[source];
        stored[source] = if stores { tensor[source] } else { 0.into() };
    }

    let from = DeviceBuffer::from_host(&stream, &tensor).unwrap();
    let [to, seen] = [len, count].map(|len| DeviceBuffer::<T>::zeroed(&stream, len).unwrap());
    let map = DeviceBuffer::from_host(&stream, &[layout.describe(&to).unwrap()]).unwrap();
    let corner = std::array::from_fn(|axis| axes.get(axis).map_or(0, |axis| axis.4));
    let job = Job { rank: N, corner, bytes: size_of_val(&tile[..]) as u32 };
    let source = layout.describe(&from).unwrap();
    let target = map.cu_deviceptr() * u64::from(stores);
    assert!(job.bytes as usize <= ROOM);
    // SAFETY: the buffers outlive the launch, and the tile fits.
    unsafe {
        kernels.round_trip(
            &stream,
            line(1, 1, 0),
            job,
            source,
            target as _,
            seen.cu_deviceptr() as _,
        )
    }
    .unwrap();
    // As text, all NaNs are alike.
    assert_eq!(format!("{:?}", seen.to_host_vec(&stream).unwrap()), format!("{tile:?}"));
    assert_eq!(to.to_host_vec(&stream).unwrap(), stored);
}

#[test]
fn tiles_of_every_rank_are_clipped_filled_and_swizzled() {
    use TmaSwizzle::{Bytes32, Bytes64, Bytes128};
    if !is_at_least(90) {
        return;
    }
    let plain = TmaSwizzle::None;
    check::<u8, 1>([(112, 1, 64, 1, 64)], plain, None);
    check::<f32, 2>([(20, 1, 16, 1, -4), (9, 24, 12, 1, -1)], plain, Some(f32::NAN));
    check::<u16, 2>([(104, 1, 64, 1, 56), (20, 104, 16, 1, 7)], Bytes128, None);
    check::<i32, 2>([(48, 1, 16, 1, 16), (40, 48, 29, 3, 2)], Bytes64, None);
    check::<f64, 3>([(6, 1, 4, 1, 2), (5, 6, 5, 1, 1), (4, 32, 3, 1, 2)], Bytes32, Some(f64::NAN));
    check::<u64, 4>(
        [(4, 1, 2, 1, 2), (3, 4, 2, 1, 1), (7, 12, 5, 2, 3), (2, 84, 2, 1, 0)],
        plain,
        None,
    );
    let five =
        [(16, 1, 8, 1, 8), (3, 16, 2, 1, 1), (2, 48, 2, 1, 1), (3, 96, 3, 1, 0), (4, 288, 2, 1, 1)];
    check::<i16, 5>(five, plain, None);
}

#[test]
fn a_multicast_reaches_the_blocks_of_its_mask() {
    if !is_at_least(90) {
        return;
    }
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let words: Vec<_> = (0..128).map(noise).collect();
    let input = DeviceBuffer::from_host(&stream, &words).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 128).unwrap();
    let mut map = sys::CUtensorMap { opaque: [0; 16] };
    let mut encode = |row_bytes: u64| {
        let ty = sys::CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT32;
        let address = input.cu_deviceptr() as _;
        let (sizes, tile, steps) = ([32, 4], [32, 1], [1, 1]);
        let (sizes, tile, steps) = (sizes.as_ptr(), tile.as_ptr(), steps.as_ptr());
        // SAFETY: each array has an element for each axis that it covers.
        unsafe {
            sys::cuTensorMapEncodeTiled(
                &mut map, ty, 2, address, sizes, &row_bytes, tile, steps, 0, 0, 0, 0,
            )
        }
    };
    assert_eq!([encode(136), encode(128)], [sys::cudaError_enum_CUDA_ERROR_INVALID_VALUE, 0]);
    // SAFETY: the two types are the same bytes, and the buffers outlive the launch.
    unsafe {
        let maps =
            [TmaDescriptor::UNINIT, std::mem::transmute::<sys::CUtensorMap, TmaDescriptor>(map)];
        kernels.multicast(&stream, line(4, 32, 0), maps, &input, &mut out).unwrap();
    }
    let row = |index: usize| &words[32 * index..][..32];
    assert_eq!(out.to_host_vec(&stream).unwrap(), [2, 2, 0, 2].map(row).concat());
}

#[test]
fn tiles_are_added_within_the_tensor() {
    if !is_at_least(90) {
        return;
    }
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let sums = DeviceBuffer::from_host(&stream, &[0.5_f32; 12]).unwrap();
    let map = TmaLayout::new([8], [8]).describe(&sums).unwrap();
    // SAFETY: the buffer outlives the launch.
    unsafe { kernels.add(&stream, line(100, 1, 0), map) }.unwrap();
    assert_eq!(sums.to_host_vec(&stream).unwrap(), [[0.5; 4], [4950.5; 4], [0.5; 4]].concat());
}

#[test]
fn a_layout_names_the_rule_that_it_breaks() {
    let buffer = DeviceBuffer::<u16>::zeroed(&stream(), 64 * 8).unwrap();
    let good = TmaLayout::new([64, 8], [32, 4]);
    for (layout, message) in [
        (TmaLayout::new([64, 9], [32, 4]), "takes 576 elements, and the buffer has 512"),
        (TmaLayout::new([64, 0], [32, 4]), "axis 1 has a size of 0"),
        (TmaLayout::new([64, 8], [32, 257]), "axis 1 has a tile of 257, and must have 1 to 256"),
        (TmaLayout::new([60, 8], [32, 4]), "stride of axis 1 is 120 bytes"),
        (TmaLayout::new([64, 8], [4, 4]), "a tile's row is 8 bytes"),
        (good.offset(8), "takes 520 elements"),
        (good.offset(usize::MAX), "the offset is"),
        (good.strides([2, 64]), "axis 0 has a stride of 2, and must have 1"),
        (good.strides([1, usize::MAX]), "axis 1 has a stride of"),
        (good.steps([1, 9]), "axis 1 has a step of 9"),
        (good.swizzle(TmaSwizzle::Bytes128), "64 bytes, and its swizzle spans 128"),
        (good.fill_with_nan(), "integers can't be filled with NaN"),
    ] {
        let error = layout.describe(&buffer).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
