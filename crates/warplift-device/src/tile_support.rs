//! The requests and the instructions that only the tile library uses.

use warplift_abi::op::TileOp;

/// Fails the build unless the whole block is proven to be here with one `value`, and has `T::COUNT`
/// threads if that is not 0.
#[inline(always)]
pub fn together<T: Count>(value: u64) {
    // SAFETY: it is no instruction.
    unsafe {
        op!("tile", request(OpKind::Tile).aligned(Block),
            (value => u64) [TileOp::Together, T::COUNT] -> ())
    }
}

/// A number that depends on generic parameters, which a const argument cannot.
pub trait Count {
    /// The number.
    const COUNT: u32;
}

impl Count for () {
    const COUNT: u32 = 0;
}

/// The threads in the block, as a constant.
#[inline(always)]
pub fn threads() -> u32 {
    // SAFETY: it is no instruction.
    unsafe { op!("tile", request(OpKind::Tile), () [TileOp::Threads] -> u32) }
}

/// What a scope asks of shared memory.
pub trait Need {
    /// The bytes of a stage, a multiple of 16.
    const STAGE: u32;
    /// The most stages. It gets as many as fit, and at least one.
    const MOST: u32 = 1;
    /// The bytes that follow the stages.
    const EXTRA: u32 = 0;
}

/// Opens a scope, and gives its shared memory and how many stages that has.
///
/// # Safety
/// [`close`] must follow on every path, and the memory must be out of use by then in all threads.
#[inline(always)]
pub unsafe fn open<N: Need>() -> (*mut u8, u32) {
    // SAFETY: they are no instructions.
    unsafe {
        let start = op!("tile", request(OpKind::Tile),
            () [TileOp::Open, N::STAGE, N::MOST, N::EXTRA] -> *mut u8);
        (start, op!("tile", request(OpKind::Tile), () [TileOp::Stages] -> u32))
    }
}

/// Closes the innermost scope.
///
/// # Safety
/// As for [`open`].
#[inline(always)]
pub unsafe fn close() {
    // SAFETY: it is no instruction.
    unsafe { op!("tile", request(OpKind::Tile), () [TileOp::Close] -> ()) }
}

ops! {
    /// Lane 0's value, which `ptxas` then knows to be the same throughout the warp.
    ///
    /// # Safety
    /// The whole warp must call it.
    pub unsafe fn broadcast(value: u32) -> u32
        = ptx(Volatile, "shfl.sync.idx.b32 $0, $1, 0, 31, -1;").aligned(Subgroup);
    /// True in one lane, which is always the same.
    ///
    /// # Safety
    /// The whole warp must call it.
    pub unsafe fn is_elected() -> bool
        = ptx(Volatile, "elect.sync _|$0, -1;").needs(Sm90).aligned(Subgroup);
    /// A copy, which is computed before any later operation that has effects.
    pub safe fn pinned(value: u32) -> u32 = ptx(Volatile, "mov.b32 $0, $1;");
    /// A copy that LLVM can't take apart, so that what is added to it stays one instruction.
    pub safe fn opaque(value: u64) -> u64 = ptx(Pure, "mov.b64 $0, $1;");
    /// Tells a launch that the kernel reads a buffer, which it reaches only through a tensor map.
    pub safe fn note_read(start: *const u8 => Source) = ptx(Volatile, "// Reads at $0.");
    /// As [`cp_async_cg_16`](crate::async_copy::cp_async_cg_16), but gives zeros if `is_outside`.
    ///
    /// # Safety
    /// As there. The source may be anywhere if it is not read.
    pub unsafe fn cp_async_or_zeros(to: *mut u8 => InShared, from: *const u8 => Source, is_outside: bool)
        = ptx(Memory, "cp.async.cg.shared.global [$0], [$1], 16, $2;").needs(Sm80).version(75);
}
