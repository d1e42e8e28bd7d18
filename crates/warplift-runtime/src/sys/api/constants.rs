//! The enums and flags of `cuda.h` that the functions take.

use std::ffi::{c_uint, c_void};

/// A function that a stream calls on the host.
pub type CUhostFn = Option<unsafe extern "C" fn(*mut c_void)>;

macro_rules! numbers {
    ([$($flag:ident = $bits:literal,)*] $($ty:ident | $other:ident { $($name:ident = $value:literal,)* })*) => {
        $(
            #[doc = concat!("The flag ", $bits, ".")]
            pub const $flag: c_uint = $bits;
        )*
        $(
            /// An enum of `cuda.h`, whose values are the constants that start with its name.
            pub type $ty = c_uint;
            #[doc = concat!("Another name of [`", stringify!($ty), "`].")]
            pub type $other = c_uint;
            $(
                #[doc = concat!("Value ", $value, " of [`", stringify!($ty), "`].")]
                pub const $name: $ty = $value;
            )*
        )*

        /// Every number, for the test that compares them with `cuda.h`.
        #[doc(hidden)]
        pub const __CONSTANTS: &[(&str, c_uint)] =
            &[$((stringify!($flag), $flag),)* $($((stringify!($name), $name),)*)*];
    };
}

numbers! {
    [
        CU_MEMHOSTALLOC_PORTABLE = 1, CU_MEMHOSTALLOC_DEVICEMAP = 2, CU_MEMHOSTALLOC_WRITECOMBINED = 4,
        CU_MEMHOSTREGISTER_PORTABLE = 1, CU_MEMHOSTREGISTER_DEVICEMAP = 2,
    ]
    CUdevice_attribute | CUdevice_attribute_enum {
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY = 9,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_PITCH = 11,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 12,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT = 14,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY = 19,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE = 20,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS = 31,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_ECC_ENABLED = 32,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TCC_DRIVER = 35,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT = 40,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED = 78,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY = 83,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD = 84,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS = 88,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED = 90,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH = 95,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED = 99,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE = 108,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK = 111,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH = 120,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED = 127,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED = 132,
    }
    CUlimit | CUlimit_enum {
        CUlimit_enum_CU_LIMIT_STACK_SIZE = 0,
        CUlimit_enum_CU_LIMIT_PRINTF_FIFO_SIZE = 1,
        CUlimit_enum_CU_LIMIT_MALLOC_HEAP_SIZE = 2,
        CUlimit_enum_CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH = 3,
        CUlimit_enum_CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT = 4,
        CUlimit_enum_CU_LIMIT_MAX_L2_FETCH_GRANULARITY = 5,
        CUlimit_enum_CU_LIMIT_PERSISTING_L2_CACHE_SIZE = 6,
    }
    CUfunction_attribute | CUfunction_attribute_enum {
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_BINARY_VERSION = 6,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_CACHE_MODE_CA = 7,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET = 10,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH = 11,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT = 12,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH = 13,
        CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
    }
    CUfunc_cache | CUfunc_cache_enum {
        CUfunc_cache_enum_CU_FUNC_CACHE_PREFER_NONE = 0,
        CUfunc_cache_enum_CU_FUNC_CACHE_PREFER_SHARED = 1,
        CUfunc_cache_enum_CU_FUNC_CACHE_PREFER_L1 = 2,
        CUfunc_cache_enum_CU_FUNC_CACHE_PREFER_EQUAL = 3,
    }
    CUstream_flags | CUstream_flags_enum {
        CUstream_flags_enum_CU_STREAM_DEFAULT = 0,
        CUstream_flags_enum_CU_STREAM_NON_BLOCKING = 1,
    }
    CUstreamCaptureMode | CUstreamCaptureMode_enum {
        CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
        CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
        CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    }
    CUstreamCaptureStatus | CUstreamCaptureStatus_enum {
        CUstreamCaptureStatus_enum_CU_STREAM_CAPTURE_STATUS_NONE = 0,
        CUstreamCaptureStatus_enum_CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,
        CUstreamCaptureStatus_enum_CU_STREAM_CAPTURE_STATUS_INVALIDATED = 2,
    }
    CUmemorytype | CUmemorytype_enum {
        CUmemorytype_enum_CU_MEMORYTYPE_HOST = 1,
        CUmemorytype_enum_CU_MEMORYTYPE_DEVICE = 2,
        CUmemorytype_enum_CU_MEMORYTYPE_ARRAY = 3,
        CUmemorytype_enum_CU_MEMORYTYPE_UNIFIED = 4,
    }
    CUmemAttach_flags | CUmemAttach_flags_enum {
        CUmemAttach_flags_enum_CU_MEM_ATTACH_GLOBAL = 1,
        CUmemAttach_flags_enum_CU_MEM_ATTACH_HOST = 2,
        CUmemAttach_flags_enum_CU_MEM_ATTACH_SINGLE = 4,
    }
    CUevent_wait_flags | CUevent_wait_flags_enum {
        CUevent_wait_flags_enum_CU_EVENT_WAIT_DEFAULT = 0,
        CUevent_wait_flags_enum_CU_EVENT_WAIT_EXTERNAL = 1,
    }
    CUevent_record_flags | CUevent_record_flags_enum {
        CUevent_record_flags_enum_CU_EVENT_RECORD_DEFAULT = 0,
        CUevent_record_flags_enum_CU_EVENT_RECORD_EXTERNAL = 1,
    }
    CUctx_flags | CUctx_flags_enum {
        CUctx_flags_enum_CU_CTX_SCHED_AUTO = 0,
        CUctx_flags_enum_CU_CTX_SCHED_SPIN = 1,
        CUctx_flags_enum_CU_CTX_SCHED_YIELD = 2,
        CUctx_flags_enum_CU_CTX_SCHED_BLOCKING_SYNC = 4,
        CUctx_flags_enum_CU_CTX_SCHED_MASK = 7,
        CUctx_flags_enum_CU_CTX_MAP_HOST = 8,
    }
    CUgraphInstantiate_flags | CUgraphInstantiate_flags_enum {
    }
}
