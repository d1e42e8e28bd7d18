use warplift::{kernel, wmma};

#[kernel]
pub unsafe fn chosen_late(sums: *mut [i32; 4], selector: u32) {
    unsafe { *sums = wmma::mma_sp_m16n8k32_s32_s8(*sums, [1; 2], [1; 2], 0x4444_4444, selector) };
}

fn main() {}
