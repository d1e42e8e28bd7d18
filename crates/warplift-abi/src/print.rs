//! The ring through which kernels print.
//!
//! It lies in mapped host memory, so that it can be read after a trap. A call of `println!` fills a
//! chain of [`Slot`]s and publishes the last, so the host sees all of a call's text or none. The
//! device only loads and stores there: its counters are in the [`Link`], in its own memory, since
//! not every bus carries atomic additions.

use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use crate::descriptor::numbered;

/// The device global that holds a [`Link`]. A module that does not print has none.
pub const LINK_SYMBOL: &str = "__warplift_v1_print";

/// How a module's kernels find the [`Ring`]. The runtime writes the first two fields.
#[repr(C)]
pub struct Link {
    /// The device's address of the ring, or 0 if the loader supplied none.
    pub ring: AtomicU64,
    /// How many slots the ring has.
    pub slots: AtomicU64,
    /// How many slots were ever taken, and are being asked for now.
    pub admitted: AtomicU64,
    /// The next ticket. Ticket `n` stands for slot `n % slots`.
    pub next: AtomicU64,
}

/// The slots form this many equal groups, which the host searches and releases whole.
pub const GROUPS: usize = 64;

/// The start of a ring.
#[repr(C, align(64))]
pub struct Control {
    /// The host has finished with the tickets below this.
    pub released: AtomicU64,
    /// Set to 1 when a call finds no room.
    pub overflowed: AtomicU32,
    /// Set to 1 once a slot of that group is published.
    pub news: [AtomicU32; GROUPS],
}

/// A part of one call's bytes.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Slot {
    /// The index of the slot with the part before, or [`Slot::FIRST`].
    pub previous: u32,
    /// How many of `bytes` are used.
    pub len: u32,
    /// The part.
    pub bytes: [u8; Self::BYTES],
}

impl Slot {
    /// The most bytes in a slot.
    pub const BYTES: usize = 56;
    /// No part comes before this one.
    pub const FIRST: u32 = u32::MAX;
}

numbered! {
    /// What the chain that ends at a slot holds.
    State {
        /// No chain ends there, as yet.
        Unpublished,
        /// Text for standard output.
        Output,
        /// Text for standard error.
        Error,
        /// A call of `gpu_printf!`, as [`printf::encode`](crate::printf::encode) writes it.
        Printf,
        /// The start of a call whose rest found no room.
        Abandoned,
    }
}

/// A [`Control`], the slots, and a byte for each slot's [`State`]. All but the slots start as zeros.
#[derive(Clone, Copy)]
pub struct Ring {
    /// Its address.
    pub start: *mut u8,
    /// How many slots it has: a power of two, from [`GROUPS`] to 2³¹.
    pub slots: usize,
}

impl Ring {
    /// The size of a ring with this many slots.
    pub const fn size(slots: usize) -> usize {
        size_of::<Control>() + slots * (size_of::<Slot>() + 1)
    }

    /// How many slots a group has.
    #[inline(always)]
    pub fn group_len(self) -> usize {
        self.slots / GROUPS
    }

    /// The group that a slot is in.
    #[inline(always)]
    pub fn group_of(self, index: usize) -> usize {
        index.wrapping_shr(self.group_len().trailing_zeros()) % GROUPS
    }

    /// The slot that a ticket stands for.
    #[inline(always)]
    pub fn index(self, ticket: u64) -> usize {
        ticket as usize & self.slots.wrapping_sub(1)
    }

    /// The address of its start.
    #[inline(always)]
    pub fn control(self) -> *mut Control {
        self.start.cast()
    }

    /// The address of a slot.
    #[inline(always)]
    pub fn slot(self, index: usize) -> *mut Slot {
        self.control().wrapping_add(1).cast::<Slot>().wrapping_add(index)
    }

    /// The address of a slot's state.
    #[inline(always)]
    pub fn state(self, index: usize) -> *mut AtomicU8 {
        self.slot(self.slots).cast::<AtomicU8>().wrapping_add(index)
    }
}
