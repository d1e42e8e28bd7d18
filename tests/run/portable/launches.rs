//! Indices, and each kind of parameter.

use warplift::*;

use crate::harness::{line, stream};

#[derive(Clone, Copy)]
#[repr(C)]
struct Mixed {
    flag: u8,
    wide: u128,
    halves: [u16; 3],
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn simple_saxpy(a: f32, x: &[f32], mut y: DisjointSlice<f32>) {
        if let Some((y, index)) = y.get_mut_indexed() {
            *y += a * x[index.get()];
        }
    }

    #[kernel]
    pub unsafe fn simple_positions(out: *mut [u32; 12]) {
        use thread::*;
        let thread = [threadIdx_x(), threadIdx_y(), threadIdx_z()];
        let threads = [blockDim_x(), blockDim_y(), blockDim_z()];
        let block = [blockIdx_x(), blockIdx_y(), blockIdx_z()];
        let blocks = [gridDim_x(), gridDim_y(), gridDim_z()];
        let flat = |[x, y, z]: [u32; 3], [wide, high, _]: [u32; 3]| (z * high + y) * wide + x;
        let at = flat(block, blocks) * threads[0] * threads[1] * threads[2] + flat(thread, threads);
        // SAFETY: the test has an element for each thread.
        unsafe {
            out.add(at as usize).cast::<[[u32; 3]; 4]>().write([thread, threads, block, blocks])
        }
    }

    #[kernel]
    pub fn simple_parameters(
        byte: u8,
        mixed: Mixed,
        _nothing: (),
        short: i16,
        yes: bool,
        odd: [u8; 3],
        double: f64,
        table: [u32; 16],
        mut out: DisjointSlice<[u64; 8]>,
    ) {
        if let Some((out, index)) = out.get_mut_indexed() {
            let Mixed { flag, wide, halves } = mixed;
            *out = [
                u64::from(byte) << 8 | u64::from(flag),
                wide as u64,
                (wide >> 64) as u64,
                u64::from(halves[0]) << 16 | u64::from(halves[2]),
                (i64::from(short) + i64::from(yes)) as u64,
                u32::from_le_bytes([odd[0], odd[1], odd[2], 0]).into(),
                double.to_bits(),
                table[index.get() % 16].into(),
            ];
        }
    }

    #[kernel]
    pub fn simple_rows(input: &[u32], mut out: DisjointSlice<u32, Index2D<20>>) {
        if let Some(index) = thread::index_2d::<20>()
            && let Some(cell) = out.get_mut(index)
        {
            *cell = input[thread::index_2d_col() * 6 + thread::index_2d_row()];
        }
    }
}

#[test]
fn a_slice_is_written_up_to_its_end() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let x: Vec<f32> = (0..300).map(|i| i as f32).collect();
    let on_device = DeviceBuffer::from_host(&stream, &x).unwrap();
    let mut y = DeviceBuffer::from_host(&stream, &x).unwrap();
    module.simple_saxpy_checked(&stream, line(3, 128, 0), 2.0, &on_device, &mut y).unwrap();
    assert_eq!(y.to_host_vec(&stream).unwrap(), x.iter().map(|x| 3.0 * x).collect::<Vec<_>>());
}

#[test]
fn every_axis_has_its_index_and_size() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let (threads, blocks) = ([5, 3, 2], [2, 4, 3]);
    let config =
        LaunchConfig { grid_dim: blocks.into(), block_dim: threads.into(), shared_mem_bytes: 0 };
    let out = DeviceBuffer::<[u32; 12]>::zeroed(&stream, 30 * 24).unwrap();
    // SAFETY: there is an element for each thread.
    unsafe { module.simple_positions(&stream, config, out.cu_deviceptr() as *mut _) }.unwrap();
    let place = |n: u32, [wide, high, _]: [u32; 3]| [n % wide, n / wide % high, n / wide / high];
    for (n, got) in (0..).zip(out.to_host_vec(&stream).unwrap()) {
        assert_eq!(
            got[..],
            [place(n % 30, threads), threads, place(n / 30, blocks), blocks].concat()
        );
    }
}

#[test]
fn parameters_arrive_in_the_hosts_layout() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let mixed = Mixed { flag: 7, wide: 5 << 64 | 9, halves: [1, 2, 3] };
    let table = std::array::from_fn(|i| 100 + i as u32);
    let mut out = DeviceBuffer::zeroed(&stream, 20).unwrap();
    let config = line(1, 20, 0);
    // SAFETY: the kernel is sound in any launch.
    unsafe {
        module.simple_parameters(
            &stream,
            config,
            200,
            mixed,
            (),
            -3,
            true,
            [1, 2, 3],
            0.1,
            table,
            &mut out,
        )
    }
    .unwrap();
    for (i, got) in (0..).zip(out.to_host_vec(&stream).unwrap()) {
        let (short, double) = (-2i64 as u64, 0.1f64.to_bits());
        assert_eq!(got, [200 << 8 | 7, 9, 5, 1 << 16 | 3, short, 0x03_0201, double, 100 + i % 16]);
    }
}

#[test]
fn a_plane_of_threads_transposes() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let input = DeviceBuffer::from_host(&stream, &Vec::from_iter(0..120)).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 120).unwrap();
    let config = LaunchConfig { grid_dim: (3, 2, 1), block_dim: (8, 4, 1), shared_mem_bytes: 0 };
    module.simple_rows_checked(&stream, config, &input, &mut out).unwrap();
    let expected = Vec::from_iter((0..120).map(|n| n % 20 * 6 + n / 20));
    assert_eq!(out.to_host_vec(&stream).unwrap(), expected);
}
