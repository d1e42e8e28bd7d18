//! The driver's calls that ported programs make give the same answers, emulated or passed on.

use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use warplift_runtime::compat::{ContextLimit, Device};
use warplift_runtime::error::IntoResult;
use warplift_runtime::sys::*;
use warplift_runtime::*;

use crate::Backends;
use crate::fixture::{Gpu, PTX};

/// What a call stores. It must succeed, and store a whole `T`.
#[track_caller]
pub fn get<T>(call: impl FnOnce(*mut T) -> CUresult) -> T {
    let mut value = MaybeUninit::uninit();
    ok(call(value.as_mut_ptr()));
    // SAFETY: it succeeded.
    unsafe { value.assume_init() }
}

#[track_caller]
pub fn ok(code: CUresult) {
    code.result().unwrap();
}

/// # Safety
/// The address must hold `N` words.
unsafe fn words<const N: usize>(address: CUdeviceptr) -> [u32; N] {
    // SAFETY: the caller's promise.
    get(|out: *mut [u32; N]| unsafe { cuMemcpyDtoH_v2(out.cast(), address, 4 * N) })
}

const INVALID: CUresult = cudaError_enum_CUDA_ERROR_INVALID_VALUE;

// Every `unsafe` block here passes live handles, and memory of the sizes that it names.
tests! {
    #[on(sim, cuda)]
    fn a_device_answers_before_it_has_a_context() {
        // SAFETY: as above.
        unsafe {
            ok(cuInit(0));
            assert!(get(|out| cuDriverGetVersion(out)) >= 12_000);
            assert_eq!(cuCtxSynchronize(), cudaError_enum_CUDA_ERROR_INVALID_CONTEXT);
            assert_eq!(cuDeviceGet(&mut 0, 99), cudaError_enum_CUDA_ERROR_INVALID_DEVICE);
            let device = Device::new(0).unwrap();
            let attribute = |which| get(|out| cuDeviceGetAttribute(out, which, device.cu_device()));
            assert_eq!(attribute(CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 132);
            assert_eq!(attribute(CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z), 64);
            assert_eq!(attribute(CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
            assert_eq!(cuDeviceGetAttribute(&mut 0, 9999, 0), INVALID);
            assert_eq!(get(|out| cuDeviceTotalMem_v2(out, 0)), 16 << 30);
            assert!(get(|out| cuCtxGetCurrent(out)).is_null());
            let name = get(|out| cuGetErrorName(INVALID, out));
            assert_eq!(CStr::from_ptr(name), c"CUDA_ERROR_INVALID_VALUE");

            let context = get(|out| cuDevicePrimaryCtxRetain(out, 0));
            ok(cuCtxPushCurrent_v2(context));
            assert_eq!(get(|out| cuCtxGetDevice(out)), 0);
            assert_eq!(get(|out| cuCtxPopCurrent_v2(out)), context);
            assert!(get(|out| cuCtxGetCurrent(out)).is_null());
            ok(cuCtxSetCurrent(context));
            ok(cuCtxSynchronize());
            let typed = device.primary_context().unwrap();
            assert_eq!((typed.cu_ctx(), typed.name()), (context, device.name()));
            ok(cuDevicePrimaryCtxRelease_v2(0));
        }
    }

    #[on(sim)]
    fn the_simulator_has_every_attribute_and_limit() {
        let context = CudaContext::new(0).unwrap();
        for &(name, which) in __CONSTANTS {
            // SAFETY: as above.
            unsafe {
                if name.starts_with("CUdevice_attribute") {
                    assert_eq!(cuDeviceGetAttribute(&mut 0, which, 0), 0, "{name}");
                } else if name.starts_with("CUlimit") {
                    ok(cuCtxSetLimit(which, 4096));
                    assert_eq!(get(|out| cuCtxGetLimit(out, which)), 4096, "{name}");
                }
            }
        }
        context.set_limit(ContextLimit::PrintfFifoSize, 32 << 20).unwrap();
        assert_eq!(context.print_buffer_size(), 32 << 20);
    }

    #[on(sim, cuda)]
    fn raw_limits_are_the_runtimes_own() {
        let context = CudaContext::new(0).unwrap();
        // SAFETY: as above.
        ok(unsafe { cuCtxSetLimit(CUlimit_enum_CU_LIMIT_STACK_SIZE, 8192) });
        context.set_limit(ContextLimit::MallocHeapSize, 1 << 20).unwrap();
        assert_eq!((context.stack_size(), context.heap_size()), (Ok(8192), Ok(1 << 20)));
        assert_eq!(context.limit(ContextLimit::StackSize), Ok(8192));
    }

    #[on(sim, cuda, hip)]
    fn fills_and_copies_touch_only_their_range() {
        let _context = CudaContext::new(0).unwrap();
        // SAFETY: as above.
        unsafe {
            let at = get(|out| cuMemAlloc_v2(out, 48));
            let stream = get(|out| cuStreamCreate(out, CUstream_flags_enum_CU_STREAM_DEFAULT));
            ok(cuMemsetD8_v2(at, 0, 48));
            // The stream is a blocking one, so the default stream's copies need no event.
            ok(cuMemsetD32Async(at + 4, 0x0102_0304, 7, stream));
            ok(cuMemsetD16_v2(at + 34, 0xaabb, 3));
            ok(cuMemsetD32_v2(at + 44, 9, 0));
            let word = 0x0102_0304;
            assert_eq!(words(at), [0, word, word, word, word, word, word, word, 0xaabb_0000, 0xaabb_aabb, 0, 0]);
            assert_eq!(cuMemsetD32_v2(at + 2, 1, 1), INVALID);

            ok(cuMemcpyHtoD_v2(at, [1_u32, 2].as_ptr().cast(), 8));
            ok(cuMemcpyDtoDAsync_v2(at + 8, at, 8, stream));
            ok(cuMemcpy(at + 16, [5_u32].as_ptr() as u64, 4));
            ok(cuMemcpy(at + 20, at, 4));
            assert_eq!(get(|out: *mut [u32; 6]| cuMemcpy(out as u64, at, 24)), [1, 2, 1, 2, 5, 1]);
            ok(cuStreamDestroy_v2(stream));
            ok(cuMemFree_v2(at));
        }
    }

    #[on(sim, cuda)]
    fn rectangles_and_boxes_follow_their_pitches() {
        let gpu = Gpu::new();
        let host: [u32; 24] = std::array::from_fn(|i| i as u32);
        let out = gpu.upload(&[0_u32; 8]);
        // SAFETY: as above, and zeros are a copy of nothing.
        unsafe {
            let rectangle = CUDA_MEMCPY2D {
                srcMemoryType: CUmemorytype_enum_CU_MEMORYTYPE_HOST, srcHost: host.as_ptr().cast(),
                srcXInBytes: 4, srcY: 2, srcPitch: 16,
                dstMemoryType: CUmemorytype_enum_CU_MEMORYTYPE_DEVICE, dstDevice: out.cu_deviceptr(),
                dstPitch: 12, WidthInBytes: 8, Height: 2, ..std::mem::zeroed()
            };
            ok(cuMemcpy2D_v2(&rectangle));
            assert_eq!(gpu.download(&out), [9, 10, 0, 13, 14, 0, 0, 0]);
            assert_eq!(cuMemcpy2D_v2(&CUDA_MEMCPY2D { dstPitch: 4, ..rectangle }), INVALID);
            let cube = CUDA_MEMCPY3D {
                srcMemoryType: CUmemorytype_enum_CU_MEMORYTYPE_HOST, srcHost: host.as_ptr().cast(),
                srcY: 1, srcPitch: 16, srcHeight: 3,
                dstMemoryType: CUmemorytype_enum_CU_MEMORYTYPE_DEVICE, dstDevice: out.cu_deviceptr(),
                dstPitch: 8, dstHeight: 2, WidthInBytes: 8, Height: 2, Depth: 2, ..std::mem::zeroed()
            };
            ok(cuMemcpy3DAsync_v2(&cube, null_mut()));
            assert_eq!(gpu.download(&out), [4, 5, 8, 9, 16, 17, 20, 21]);
        }
    }

    #[on(sim, cuda)]
    fn each_kind_of_memory_is_freed_by_its_own_call() {
        let _context = CudaContext::new(0).unwrap();
        // SAFETY: as above.
        unsafe {
            let free = || get(|out| cuMemGetInfo_v2(out, null_mut()));
            let before = free();
            let mut pitch = 0;
            let rows = get(|out| cuMemAllocPitch_v2(out, &raw mut pitch, 600, 1024, 4));
            assert_eq!((pitch, before - free()), (1024, 1 << 20));
            let managed = get(|out| cuMemAllocManaged(out, 4, CUmemAttach_flags_enum_CU_MEM_ATTACH_GLOBAL));
            let pinned = get(|out| cuMemHostAlloc(out, 4, CU_MEMHOSTALLOC_DEVICEMAP));
            let pooled = get(|out| cuMemAllocAsync(out, 4, null_mut()));
            *(managed as *mut u32) = 7;
            ok(cuMemcpyDtoD_v2(pooled, managed, 4));
            ok(cuMemcpyDtoD_v2(get(|out| cuMemHostGetDevicePointer_v2(out, pinned, 0)), pooled, 4));
            assert_eq!(*pinned.cast::<u32>(), 7);
            assert_eq!(cuMemAlloc_v2(&mut 0, 0), INVALID);
            ok(cuMemFreeAsync(pooled, null_mut()));
            ok(cuMemFreeHost(pinned));
            [managed, rows, 0].into_iter().for_each(|address| ok(cuMemFree_v2(address)));
            ok(cuCtxSynchronize());
            assert_eq!(free(), before);
        }
    }

    #[on(sim, cuda)]
    fn a_raw_launch_is_timed_by_raw_events() {
        let gpu = Gpu::new();
        let data = gpu.upload(&[1_u32, 2, 3]);
        // SAFETY: as above.
        unsafe {
            let text = CString::new(PTX).unwrap();
            let module = get(|out| cuModuleLoadData(out, text.as_ptr().cast()));
            let add = get(|out| cuModuleGetFunction(out, module, c"add".as_ptr()));
            let table = get(|out| cuModuleGetGlobal_v2(out, null_mut(), module, c"table".as_ptr()));
            assert_eq!(words(table), [2, 3]);
            let shared = CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            ok(cuFuncSetAttribute(add, shared, 100_000));
            assert_eq!(get(|out| cuFuncGetAttribute(out, shared, add)), 100_000);
            assert_eq!(get(|out| cuOccupancyMaxActiveBlocksPerMultiprocessor(out, add, 32, 100_000)), 2);

            let [start, end] = [(); 2].map(|()| get(|out| cuEventCreate(out, 0)));
            let values = [data.cu_deviceptr(), 3, data.cu_deviceptr(), 3, 10];
            let mut params = values.each_ref().map(|value| std::ptr::from_ref(value) as *mut c_void);
            ok(cuEventRecord(start, null_mut()));
            ok(cuLaunchKernel(add, 1, 1, 1, 32, 1, 1, 100_000, null_mut(), params.as_mut_ptr(), null_mut()));
            ok(cuEventRecord(end, null_mut()));
            while cuEventQuery(end) == cudaError_enum_CUDA_ERROR_NOT_READY {}
            assert!(get(|out| cu_event_elapsed_time(out, start, end)) > 0.0);
            assert_eq!(gpu.download(&data), [11, 12, 13]);
            [start, end].into_iter().for_each(|event| ok(cuEventDestroy_v2(event)));
            ok(cuModuleUnload(module));
        }
    }

    #[on(sim, cuda, hip)]
    fn a_stream_gets_the_nearest_priority() {
        let context = CudaContext::new(0).unwrap();
        let range = context.stream_priority_range().unwrap();
        assert!(range.is_supported() && range.contains(-1) && !range.contains(2));
        for (asked, given) in [(-1, -1), (i32::MIN, range.greatest()), (i32::MAX, range.least())] {
            let stream = context.new_stream_with_priority(asked).unwrap();
            assert_eq!((stream.priority(), range.clamp(asked)), (Ok(given), given));
            let buffer = DeviceBuffer::<u32>::zeroed_async(&stream, 2).unwrap();
            while !stream.query().unwrap() {}
            assert_eq!(buffer.to_host_vec(&stream).unwrap(), [0; 2]);
        }
        assert_eq!(context.new_stream().unwrap().priority(), Ok(0));
    }
}
