//! The host's side: memory, modules, and the checks on a launch.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use warplift_sim::ErrorKind::*;
use warplift_sim::{Device, Module, Parameter, Properties};

use crate::harness::{Buffer, HEADER, REGISTERS, args, launch};

/// A module whose kernel `k` has a pointer in `d7`.
fn module(device: &Device, declarations: &str, body: &str) -> Module {
    let ptx = format!(
        "{HEADER}{declarations} .entry k(.param .u64 p) {{ {REGISTERS} ld.param.u64 d7, [p];\n{body} }}"
    );
    Module::load(device, &ptx).unwrap()
}

#[test]
fn memory_is_checked() {
    let device = Device::default();
    assert_eq!(device.allocate(u64::MAX).unwrap_err().kind(), OutOfMemory);
    let buffer = Buffer::new(&device, &[1u8, 2, 3, 4]);
    let address = buffer.address;
    assert!(address.is_multiple_of(256) && device.owns(address + 3));
    device.copy(address + 1, address, 2).unwrap();
    device.fill(address + 3, 9, 1).unwrap();
    assert_eq!(buffer.read(), [1, 1, 2, 9]);
    assert_eq!(device.write(address + 1, &[0; 4]).unwrap_err().kind(), InvalidValue);
    assert_eq!(device.free(address + 1).unwrap_err().kind(), InvalidValue);

    device.free(address).unwrap();
    assert_eq!(device.free_memory(), device.properties().total_memory);
    let error =
        launch(&module(&device, "", "ld.u32 r0, [d7];"), "k", 1, 1, args![address]).unwrap_err();
    assert!(error.kind() == IllegalAddress && error.message().contains("freed"), "{error}");
    assert_eq!(error.place().unwrap().line, 5);
}

#[test]
fn a_kernel_and_the_host_talk_through_mapped_memory() {
    let device = Device::default();
    let body = "st.volatile.u32 [d7], 1;
        spin: ld.volatile.u32 r0, [d7]; setp.ne.u32 p0, r0, 2; @p0 bra spin; red.sys.add.u32 [d7], 5;";
    let module = module(&device, "", body);
    let flag = AtomicU32::new(0);
    // SAFETY: `flag` outlives the mapping, and is atomic.
    let address = unsafe { device.map_host(flag.as_ptr().cast(), 4) }.unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| launch(&module, "k", 1, 1, args![address]).unwrap());
        while flag.compare_exchange(1, 2, SeqCst, SeqCst).is_err() {
            std::thread::yield_now();
        }
    });
    assert_eq!(flag.load(SeqCst), 7);
    device.unmap_host(flag.as_ptr().cast()).unwrap();
    assert_eq!(launch(&module, "k", 1, 1, args![address]).unwrap_err().kind(), IllegalAddress);
}

#[test]
fn launches_from_several_threads_wait_for_each_other() {
    let device = Device::default();
    let body = "red.add.u32 [d7], 1; spin: ld.volatile.u32 r0, [d7]; setp.lt.u32 p0, r0, 768; @p0 bra spin;";
    let module = module(&device, "", body);
    let count = Buffer::<u32>::zeroed(&device, 1);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| launch(&module, "k", 3, 64, args![count.address]).unwrap());
        }
    });
    assert_eq!(count.read(), [768]);
}

#[test]
fn a_kernel_describes_itself_and_its_launch_is_checked() {
    let ptx = format!(
        "{HEADER} .shared .u32 used[10], unused[99]; .extern .shared .align 16 .b8 more[];
        .func helper() {{ st.shared.u32 [used], 0; }}
        .entry a(.param .u8 x, .param .align 16 .b8 y[16]) .maxntid 64, 2 {{ call helper; }}
        .entry b() .reqntid 8, 4 {{ st.shared.u8 [more+99999], 0; }}
        .entry c() {{ {REGISTERS} add.sideways.u32 r0, 1, 2; }}"
    );
    let module = Module::load(&Device::default(), &ptx).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| module.kernel(name).unwrap());
    assert_eq!(a.parameters()[1], Parameter { offset: 16, size: 16, align: 16 });
    assert_eq!((a.static_shared_bytes(), a.max_block()), (40, Some([64, 2, 1])));
    assert_eq!((a.unsupported().len(), c.unsupported().len()), (0, 1));
    assert!(c.unsupported()[0].message().contains("`.sideways` is not known"));
    assert_eq!(module.kernel("helper").unwrap_err().kind(), NotFound);

    let (one, good): (_, &[&[u8]]) = ([1, 1, 1], args![1u8, 2u128]);
    a.launch(one, [128, 1, 1], 0, good).unwrap();
    for refused in [
        a.launch(one, [129, 1, 1], 0, good),
        a.launch(one, [1, 1, 65], 0, good),
        a.launch([0, 1, 1], one, 0, good),
        a.launch([1, 65536, 1], one, 0, good),
        a.launch(one, one, 0, args![1u8]),
        a.launch(one, one, 0, args![1u8, 2u64]),
        b.launch(one, [32, 1, 1], 0, &[]),
        b.launch(one, [8, 4, 1], 100_000, &[]),
    ] {
        assert_eq!(refused.unwrap_err().kind(), InvalidLaunch);
    }
    b.set_max_dynamic_shared_bytes(100_000).unwrap();
    b.launch(one, [8, 4, 1], 100_000, &[]).unwrap();
    assert_eq!(b.launch(one, [8, 4, 1], 99_999, &[]).unwrap_err().kind(), IllegalAddress);
}

#[test]
fn variables_last_as_long_as_their_module() {
    let device = Device::default();
    let body = "ld.const.u32 r0, [step]; red.global.add.u32 [total], r0;";
    let module = module(&device, ".const .u32 first, step; .global .u32 total = 1;", body);
    device.write(module.global("step").unwrap().0, &[5, 0, 0, 0]).unwrap();
    (0..2).for_each(|_| launch(&module, "k", 2, 3, args![0u64]).unwrap());
    let (address, size) = module.global("total").unwrap();
    let mut total = [0; 4];
    device.read(address, &mut total).unwrap();
    assert_eq!((size, total), (4, [61, 0, 0, 0]));
    drop(module);
    assert!(!device.owns(address));
}

#[test]
fn a_newer_target_is_refused() {
    let error = Module::load(&Device::new(Properties::of(80).unwrap()), HEADER).unwrap_err();
    assert_eq!(error.to_string(), "the PTX is for sm_90, and the device is sm_80");
}

#[test]
fn loads_and_stores_256_bits() {
    let device = Device::default();
    let body = "ld.global.v4.b64 {d0, d1, d2, d3}, [d7]; st.global.v4.b64 [d7], {d3, d2, d1, d0};";
    let data = Buffer::new(&device, &[1u64, 2, 3, 4]);
    launch(&module(&device, "", body), "k", 1, 1, args![data.address]).unwrap();
    assert_eq!(data.read(), [4, 3, 2, 1]);
}
