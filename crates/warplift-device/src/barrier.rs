//! The hardware's barrier objects, which live in shared memory.

use crate::shared::storage::Storage;

/// The eight bytes of one hardware barrier, for a `static mut`. Each block has its own.
#[repr(transparent)]
pub struct Barrier(Storage<u64, 8>);

impl Barrier {
    /// The initialiser of a static, or of a field of one whose other fields are shared too.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = Self(Storage::UNINIT);
}
