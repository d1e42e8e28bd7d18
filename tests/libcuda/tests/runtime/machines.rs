//! Which memory a kernel and the host reach, on each kind of machine that can be emulated.

use warplift_runtime::__private::Arg;
use warplift_runtime::*;

use crate::fixture::{Gpu, ONE_THREAD};
use crate::{Backends, assert_says};

/// The word that a kernel on device 0 reads at an address.
fn read(address: usize) -> Result<u32, DriverError> {
    let gpu = Gpu::new();
    let mut output = gpu.upload(&[0_u32]);
    gpu.raw("follow", ONE_THREAD, [Arg::value(&[0, address]), Arg::exclusive(&mut output)])?;
    Ok(output.to_host_vec(&gpu.stream)?[0])
}

tests! {
    #[on(sim)]
    fn only_a_peer_is_accessible() {
        let (near, far) = (Gpu::new(), Gpu::on(1));
        let theirs = far.upload(&[7_u32]);
        let address = theirs.cu_deviceptr() as usize;
        peer::enable_peer_access(&near.context, &far.context).unwrap();
        assert_eq!(read(address), Ok(7));
        peer::disable_peer_access(&near.context, &far.context).unwrap();
        assert_says(read(address), &["ILLEGAL_ADDRESS"]);
        assert_says(read((&raw const address).addr()), &["ILLEGAL_ADDRESS"]);
    }

    #[on(sim_with("WARPLIFT_SIM_HMM", "1"))]
    fn with_hmm_the_hosts_pages_are_accessible_as_they_are_protected() {
        static FIXED: u32 = 3;
        let gpu = Gpu::new();
        let mut boxed = Box::new(2_u32);
        let addresses = [&1, &*boxed, &FIXED].map(|word| std::ptr::from_ref(word).expose_provenance());
        assert_eq!(addresses.map(read), [Ok(1), Ok(2), Ok(3)]);
        assert_says(read(8), &["ILLEGAL_ADDRESS", "null"]);
        let source = gpu.upload(&[10_u32]);
        let len = 1_usize;
        let bump = |target: *const u32| {
            let args = [Arg::shared(&source), Arg::value(&target), Arg::value(&len)];
            gpu.raw("bump", ONE_THREAD, args).and(gpu.stream.synchronize())
        };
        bump(&raw mut *boxed).unwrap();
        assert_eq!(*boxed, 12);
        assert_says(bump(&FIXED), &["ILLEGAL_ADDRESS"]);
    }

    #[on(emulating("sm_120"))]
    fn the_map_of_a_small_tensor_has_bit_85_clear() {
        let buffer = Gpu::new().upload(&[0_u32; 64]);
        let map = TmaLayout::new([4, 4], [4, 2]).strides([1, 16]).describe(&buffer).unwrap();
        // SAFETY: a descriptor is 128 plain bytes.
        assert_eq!(unsafe { std::mem::transmute_copy::<_, u128>(&map) } >> 85 & 1, 0);
    }

    #[on(sim, cuda)]
    fn a_tensor_in_a_slice_must_start_at_a_multiple_of_16_bytes() {
        let buffer = Gpu::new().upload(&[0_u32; 64]);
        let view = buffer.slice(1..).unwrap();
        let layout = TmaLayout::new([16], [4]);
        assert_says(layout.describe(&view), &["the slice's misalignment plus the offset is 4 bytes"]);
        layout.offset(3).describe(&view).unwrap();
    }

    #[on(sim_with("WARPLIFT_SIM_DEVICES", "two"))]
    fn a_bad_setting_is_named() {
        assert_says(CudaContext::new(0), &["WARPLIFT_SIM_DEVICES is \"two\"", "from 1 to 16"]);
    }

    #[on(emulating("wsl"))]
    fn pooled_and_managed_buffers_work_where_the_driver_has_neither() {
        let gpu = Gpu::new().other_stream();
        let pooled = DeviceBuffer::zeroed_async(&gpu.stream, 2).unwrap();
        let mut managed = DeviceBuffer::managed(&gpu.stream, 2).unwrap();
        gpu.add(&pooled, &mut managed, 4);
        // SAFETY: nothing uses it by its address.
        unsafe { pooled.drop_async(&gpu.stream) }.unwrap();
        assert_eq!(managed.with_host(|values| values.to_vec()).unwrap(), [4, 4]);
        drop(managed);
        gpu.context.check_err().unwrap();
    }
}
