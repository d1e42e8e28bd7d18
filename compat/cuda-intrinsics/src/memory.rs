//! The instructions whose barriers are plain words here, and whose descriptors are bytes.

/// Copies from global to shared memory.
pub mod async_copy {
    pub use warplift_device::async_copy::*;

    forward! { async_copy:
        (barrier: *mut u64 as _) -> () {
            cp_async_mbarrier_arrive cp_async_mbarrier_arrive_shared cp_async_mbarrier_arrive_noinc
            cp_async_mbarrier_arrive_noinc_shared
        }
    }
}

/// The hardware's barrier objects.
pub mod barrier {
    pub use warplift_device::barrier::*;

    forward! { barrier:
        (barrier: *mut u64 as _, count: u32) -> () { mbarrier_init }
        (barrier: *mut u64 as _) -> () { mbarrier_inval }
        (barrier: *const u64 as _) -> u64 { mbarrier_arrive }
        (barrier: *const u64 as _, count: u32, bytes: u32) -> u64 {
            mbarrier_arrive_expect_tx mbarrier_arrive_expect_tx_cluster
        }
        (barrier: *const u64 as _, token: u64) -> bool { mbarrier_test_wait mbarrier_try_wait }
        (barrier: *const u64 as _, parity: u32) -> bool {
            mbarrier_try_wait_parity mbarrier_try_wait_parity_cluster
        }
    }
}

/// Cluster launch control.
pub mod clc {
    pub use warplift_device::clc::*;

    forward! { clc:
        (response: *mut u8, barrier: *mut u64 as _) -> () { clc_try_cancel clc_try_cancel_multicast }
    }
}

/// A cluster's barrier and shared memory.
pub mod cluster {
    pub use warplift_device::cluster::*;

    forward!(cluster: (pointer: *const u8, rank: u32) -> *const u8 { map_shared_rank });
}

/// Bulk copies of tiles.
pub mod tma {
    pub use warplift_device::tma::*;

    macro_rules! ranks {
        ($($load:ident $store:ident($($coord:ident)*))*) => {forward! { tma: $(
            (to: *mut u8, map: *const u8 as _, $($coord: i32,)* barrier: *mut u64 as _) -> () { $load }
            (from: *const u8, map: *const u8 as _ $(, $coord: i32)*) -> () { $store }
        )*}};
    }

    ranks! {
        cp_async_bulk_tensor_1d_g2s cp_async_bulk_tensor_1d_s2g(x)
        cp_async_bulk_tensor_2d_g2s cp_async_bulk_tensor_2d_s2g(x y)
        cp_async_bulk_tensor_3d_g2s cp_async_bulk_tensor_3d_s2g(x y z)
        cp_async_bulk_tensor_4d_g2s cp_async_bulk_tensor_4d_s2g(x y z w)
        cp_async_bulk_tensor_5d_g2s cp_async_bulk_tensor_5d_s2g(x y z w v)
    }

    forward! { tma:
        (to: *mut u8, map: *const u8 as _, x: i32, y: i32, barrier: *mut u64 as _, mask: u16) -> () {
            cp_async_bulk_tensor_2d_g2s_multicast cp_async_bulk_tensor_2d_g2s_multicast_cg2
        }
    }
}
