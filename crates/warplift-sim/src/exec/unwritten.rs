//! Keeps track of which bytes of a block's shared memory nothing has written.
//!
//! A shadow copy follows the memory, in which a set bit is undefined. Reading such a bit is no
//! error, but makes the block [track](super::observe::tracking) it to its uses. Once every byte is
//! written, the block stops checking.

use super::access::classify;
use super::launch::Launch;
use super::{Access, Cx, Pointers, Reg, SHARED_START, Slot, lanes, mask_of};
use crate::error::Result;
use crate::syntax::Space;

impl Launch {
    /// What a block's shared memory starts as, with its shadow copy if the launch checks uses.
    pub(super) fn fresh_shared_memory(&self) -> Vec<Slot> {
        let slots = (self.shared_bytes as usize).div_ceil(Slot::SIZE);
        let mut memory = vec![Slot::JUNK; slots];
        if self.checks_uses {
            memory.resize(2 * slots, Slot::ZERO);
            let bits = Slot::bytes_mut(&mut memory[slots..]);
            for array in self.shared_arrays() {
                bits[(array.start - SHARED_START) as usize..][..array.size as usize].fill(!0);
            }
        }
        memory
    }
}

impl Cx<'_> {
    /// The undefined bits of the byte of shared memory that the host has at `pointer`.
    #[inline(always)]
    pub(super) fn shared_bits(&self, pointer: *mut u8) -> *mut u8 {
        pointer.wrapping_add(self.block.shared.len() / 2 * Slot::SIZE)
    }

    /// Notes a checked access by one lane, or of any length.
    #[inline]
    pub(super) fn track_access(&mut self, access: &Access, address: u64, pointer: *mut u8) {
        if self.block.has_unwritten
            && access.writes
            && classify(access.space, address).0 == Space::Shared
        {
            // SAFETY: the access was checked, and the shadow copy is as large as the first.
            unsafe { self.shared_bits(pointer).write_bytes(0, access.size as usize) };
            self.skip_written();
        }
    }

    /// Notes a checked load, store or atomic that has yet to run.
    #[inline(never)]
    pub(super) fn track_accesses(
        &mut self,
        access: &Access,
        reg: Reg,
        mut mask: u32,
        pointers: &Pointers,
    ) -> Result<()> {
        if access.space == Space::Generic {
            let is_shared = |&lane: &usize| {
                classify(access.space, self.address(access, reg, lane)).0 == Space::Shared
            };
            mask = mask_of(lanes(mask).filter(is_shared));
        }
        let stores = access.writes && !access.is_atomic;
        let bits = |lane| self.shared_bits(pointers.get(lane));
        // SAFETY: as in `track_access`; and each address is a multiple of the size.
        let is_undefined = unsafe {
            match access.size {
                1 => visit::<u8, 1>(mask, bits, stores),
                2 => visit::<u16, 1>(mask, bits, stores),
                4 => visit::<u32, 1>(mask, bits, stores),
                8 => visit::<u64, 1>(mask, bits, stores),
                16 => visit::<u64, 2>(mask, bits, stores),
                _ => visit::<u64, 4>(mask, bits, stores),
            }
        };
        if stores {
            self.skip_written();
        }
        if is_undefined { self.start_tracking() } else { Ok(()) }
    }

    fn skip_written(&mut self) {
        let block = &mut *self.block;
        let is_written = |slot: &Slot| slot.0.iter().fold(0, |any, bits| any | bits) == 0;
        while block.shared.get(block.first_unwritten).is_some_and(is_written) {
            block.first_unwritten += 1;
        }
        // Undefined bits may yet be stored, and the other blocks of a cluster have memory too.
        let may_return = block.tracker.is_some() || self.launch.has_clusters;
        block.has_unwritten = may_return || block.first_unwritten < block.shared.len();
    }
}

/// Clears the bits of each lane's `N` words if it `stores`, and otherwise says whether any is set.
///
/// # Safety
/// Each lane's pointer must be aligned and valid for those words.
#[inline(always)]
unsafe fn visit<W: Copy + Default + Into<u64>, const N: usize>(
    mask: u32,
    bits: impl Fn(usize) -> *mut u8,
    stores: bool,
) -> bool {
    let words = |lane| bits(lane).cast::<[W; N]>();
    // SAFETY: the caller's promise.
    let clear = |lane| unsafe { words(lane).write([W::default(); N]) };
    let gather = |any, lane| {
        // SAFETY: as above.
        unsafe { words(lane).read() }.into_iter().fold(any, |any, word| any | word.into())
    };
    match (stores, mask) {
        (true, u32::MAX) => (0..32).for_each(clear),
        (true, _) => lanes(mask).for_each(clear),
        (false, u32::MAX) => return (0..32).fold(0, gather) != 0,
        (false, _) => return lanes(mask).fold(0, gather) != 0,
    }
    false
}
