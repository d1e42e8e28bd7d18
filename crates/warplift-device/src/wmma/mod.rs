//! Matrices that are spread over the registers of a warp: `ldmatrix`, `stmatrix` and `mma.sync`.
//!
//! A multiply gives `a * b + c`. Its name has the shape, the type of `c`, and the types of `a` and
//! `b`. [`mma_frag`](crate::mma_frag) says where a lane's accumulators lie.
//!
//! One rule places the elements of `a` and `b`. A register holds a tile of 8 lines, which are rows
//! of `a` or columns of `b`. Line `i` is in lanes `4 * i` to `4 * i + 3`, from the lowest bits up.
//! A second register of `a` holds rows 8 to 15, and further registers go on along `k`.
//!
#![doc = include_str!("../../doc/wmma.md")]

mod dense;
mod sparse;

pub use dense::*;
pub use sparse::*;

ptx_table! {
    /// Loads matrices from shared memory, each into its own registers. Lane `8 * m + r` points at
    /// row `r` of matrix `m`, or lane `16 * m + r` where there are 16 rows.
    ///
    /// # Safety
    /// The whole warp must call it together. Each row is 16 readable bytes of shared memory,
    /// aligned to 16. On sm_75 even the lanes whose pointers are not needed must give such a row.
    unsafe (smem_ptr: *const u32 => InShared) -> u32
        = Memory("ldmatrix.sync.aligned.m8n8.x1" .. "$[0], [$(1)];") [aligned(Subgroup)] {
        ldmatrix_x1 ".shared.b16", ldmatrix_x1_trans ".trans.shared.b16",
    }
    unsafe (smem_ptr: *const u32 => InShared) -> [u32; 2]
        = Memory("ldmatrix.sync.aligned.m8n8.x2" .. "$[0], [$(1)];") [aligned(Subgroup)] {
        ldmatrix_x2 ".shared.b16", ldmatrix_x2_trans ".trans.shared.b16",
    }
    unsafe (smem_ptr: *const u32 => InShared) -> [u32; 4]
        = Memory("ldmatrix.sync.aligned.m8n8.x4" .. "$[0], [$(1)];") [aligned(Subgroup)] {
        ldmatrix_x4 ".shared.b16", ldmatrix_x4_trans ".trans.shared.b16",
    }
    unsafe (smem_ptr: *const u8 => InShared) -> u32
        = Memory("ldmatrix.sync.aligned." .. "$[0], [$(1)];") [needs(Blackwell), aligned(Subgroup)] {
        ldmatrix_m8n16_x1_b8x16_b4x16_p64 "m8n16.x1.shared.b8x16.b4x16_p64",
        ldmatrix_m8n16_x1_b8x16_b6x16_p32 "m8n16.x1.shared.b8x16.b6x16_p32",
    }
    unsafe (smem_ptr: *const u8 => InShared) -> [u32; 2]
        = Memory("ldmatrix.sync.aligned." .. "$[0], [$(1)];") [needs(Blackwell), aligned(Subgroup)] {
        ldmatrix_m8n16_x2_b8x16_b4x16_p64 "m8n16.x2.shared.b8x16.b4x16_p64",
        ldmatrix_m8n16_x2_b8x16_b6x16_p32 "m8n16.x2.shared.b8x16.b6x16_p32",
        ldmatrix_m16n16_x1_trans_b8 "m16n16.x1.trans.shared.b8",
        ldmatrix_m16n16_x1_trans_b8x16_b4x16_p64 "m16n16.x1.trans.shared.b8x16.b4x16_p64",
        ldmatrix_m16n16_x1_trans_b8x16_b6x16_p32 "m16n16.x1.trans.shared.b8x16.b6x16_p32",
    }
    unsafe (smem_ptr: *const u8 => InShared) -> [u32; 4]
        = Memory("ldmatrix.sync.aligned." .. "$[0], [$(1)];") [needs(Blackwell), aligned(Subgroup)] {
        ldmatrix_m8n16_x4_b8x16_b4x16_p64 "m8n16.x4.shared.b8x16.b4x16_p64",
        ldmatrix_m8n16_x4_b8x16_b6x16_p32 "m8n16.x4.shared.b8x16.b6x16_p32",
        ldmatrix_m16n16_x2_trans_b8 "m16n16.x2.trans.shared.b8",
        ldmatrix_m16n16_x2_trans_b8x16_b4x16_p64 "m16n16.x2.trans.shared.b8x16.b4x16_p64",
        ldmatrix_m16n16_x2_trans_b8x16_b6x16_p32 "m16n16.x2.trans.shared.b8x16.b6x16_p32",
    }

    /// Stores 8×8 matrices of 16-bit elements to shared memory, one from each register. Lane `8 * m
    /// + r` points at row `r` of matrix `m`.
    ///
    /// # Safety
    /// The whole warp must call it together. Each row is 16 bytes of shared memory, aligned to 16,
    /// that no other thread is using.
    unsafe (smem_ptr: *mut u8 => InShared, r0: u32) -> ()
        = Memory("stmatrix.sync.aligned.m8n8.x1" .. "[$0], {$1};") [needs(Sm90), aligned(Subgroup)] {
        stmatrix_m8n8_x1 ".shared.b16", stmatrix_m8n8_x1_trans ".trans.shared.b16",
    }
    unsafe (smem_ptr: *mut u8 => InShared, r0: u32, r1: u32) -> ()
        = Memory("stmatrix.sync.aligned.m8n8.x2" .. "[$0], {$1, $2};") [needs(Sm90), aligned(Subgroup)] {
        stmatrix_m8n8_x2 ".shared.b16", stmatrix_m8n8_x2_trans ".trans.shared.b16",
    }
    unsafe (smem_ptr: *mut u8 => InShared, r0: u32, r1: u32, r2: u32, r3: u32) -> ()
        = Memory("stmatrix.sync.aligned.m8n8.x4" .. "[$0], {$1, $2, $3, $4};")
        [needs(Sm90), aligned(Subgroup)] {
        stmatrix_m8n8_x4 ".shared.b16", stmatrix_m8n8_x4_trans ".trans.shared.b16",
    }

    /// Transposes the 8×8 matrix of 16-bit elements that one register holds.
    ///
    /// # Safety
    /// The whole warp must call it together.
    unsafe (value: u32) -> u32
        = Volatile("movmatrix.sync.aligned" .. "$0, $1;") [version(78), aligned(Subgroup)] {
        movmatrix_trans_b16 ".m8n8.trans.b16",
    }
}
