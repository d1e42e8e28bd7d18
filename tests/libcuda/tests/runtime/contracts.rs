//! Preparing a launch checks its sizes against the contract, the code and the device.

use warplift_runtime::BlockRequirement::{self, MaxThreads};
use warplift_runtime::DynamicSharedMemoryRequirement::{self as Shared, Range};
use warplift_runtime::*;

use crate::fixture::{Gpu, ONE_THREAD, kernel};
use crate::{Backends, assert_says};

const fn shared(min_bytes: u32, max_bytes: u32) -> Shared {
    Range { min_bytes, max_bytes, min_alignment: 4 }
}

const fn tick(block: BlockRequirement, shared: Shared) -> LaunchContractSpec {
    LaunchContractSpec::new("tick", block, shared)
}

const LOOSE: LaunchContractSpec = tick(MaxThreads(4096), shared(0, 8));

/// Prepares `tick` under a contract of rank 2.
macro_rules! prepare {
    ($gpu:expr, $spec:expr, $grid:expr, $block:expr, $shared:expr) => {{
        struct Contract;
        impl KernelLaunchContract for Contract {
            type Config = LaunchConfig2D;
            const SPEC: LaunchContractSpec = $spec;
        }
        let config = LaunchConfig { grid_dim: $grid, block_dim: $block, shared_mem_bytes: $shared };
        // SAFETY: the contract is `tick`'s.
        unsafe { __private::prepare_any::<Contract>(&$gpu.module, kernel("tick"), config) }
    }};
}

const ONE: (u32, u32, u32) = (1, 1, 1);

tests! {
    #[on(sim, cuda)]
    fn each_check_refuses_in_its_own_words() {
        let gpu = Gpu::new();
        macro_rules! refused {
            ($($spec:expr, $grid:expr, $block:expr, $shared:expr => $message:literal;)*) => {$(
                assert_says(prepare!(gpu, $spec, $grid, $block, $shared), &["`tick`", $message]);
            )*};
        }
        const EXACT: Shared = Shared::Exact { bytes: 8, min_alignment: 4 };
        const ODD: Shared = Shared::Exact { bytes: 4, min_alignment: 3 };
        refused! {
            LOOSE, (1, 0, 1), ONE, 4 => "the grid's size along y is 0";
            LOOSE, ONE, (1, 1, 2), 4 => "domain is 2, so the block's size along z must be 1";
            LOOSE, (1, 1, 2), ONE, 4 => "the grid's size along z must be 1";
            LOOSE, (1, 65536, 1), ONE, 4 => "along y is 65536, and the device allows 65535";
            LOOSE, ONE, (64, 32, 1), 4 => "2048 threads, and the device allows 1024";
            LOOSE, ONE, (65, 1, 1), 4 => "bounds or registers allow 64";
            LOOSE, ONE, ONE, 12 => "12 bytes, and must be from 0 to 8";
            LOOSE.with_u32_coordinates(), ((1 << 26) + 1, 1, 1), (64, 1, 1), 4 => "too many for a u32";
            LOOSE.with_min_compute_capability(9, 1), ONE, ONE, 4 => "(9, 1), and the device has (9, 0)";
            LOOSE.with_cluster((2, 1, 1)), (3, 1, 1), ONE, 4 => "do not divide into clusters of 2";
            LOOSE.with_cluster((2, 1, 1)), (4, 1, 1), ONE, 4 => "and its code has none";
            LOOSE.with_cooperative(), (1 << 20, 1, 1), ONE, 4 => "must be resident at once";
            tick(MaxThreads(8), EXACT), ONE, (3, 3, 1), 8 => "9 threads, and the contract allows 8";
            tick(BlockRequirement::Exact((2, 4, 1)), EXACT), ONE, (4, 2, 1), 8 => "must be (2, 4, 1)";
            tick(MaxThreads(8), EXACT), ONE, ONE, 4 => "4 bytes, and must be 8";
            tick(MaxThreads(8), ODD), ONE, ONE, 4 => "3, is no power of two";
            tick(MaxThreads(8), shared(8, 4)), ONE, ONE, 4 => "8 to 4 bytes, is empty";
            tick(MaxThreads(8), shared(4, 228 << 10)), ONE, ONE, 4 => "233472 bytes of shared memory";
        }
        prepare!(gpu, LOOSE.with_u32_coordinates(), (1 << 26, 1, 1), (64, 1, 1), 4).unwrap();
    }

    #[on(sim, cuda)]
    fn the_limit_on_shared_memory_rises_and_never_falls() {
        let gpu = Gpu::new();
        let large = prepare!(gpu, tick(MaxThreads(1), shared(4, 200 << 10)), ONE, ONE, 200 << 10);
        let large = large.unwrap();
        gpu.checked("tick", LaunchConfig { shared_mem_bytes: 100 << 10, ..ONE_THREAD }, []).unwrap();
        // SAFETY: `tick` takes no arguments.
        unsafe { __private::launch_prepared(&large.clone(), &*gpu.stream, true, []) }.unwrap();
        assert_eq!(large.function().max_dynamic_shared_memory_bytes().unwrap(), 200 << 10);
        assert_eq!(gpu.counter(), 106);
    }

    #[on(sim, cuda)]
    fn a_bad_raw_launch_fails_at_once_and_harms_nothing() {
        let gpu = Gpu::new();
        let config = LaunchConfig { block_dim: (2000, 1, 1), ..ONE_THREAD };
        assert_says(gpu.raw("tick", config, []), &["INVALID_VALUE", "`tick`", "(2000, 1, 1)"]);
        assert_says(gpu.checked("tick", config, []), &["the device allows 1024"]);
        gpu.tick();
        assert_eq!(gpu.counter(), 103);
    }
}
