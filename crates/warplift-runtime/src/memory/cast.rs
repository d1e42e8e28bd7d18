//! Gives a buffer's bytes another element type.

use warplift_abi::element::{BufferElement, For, Proof, bits_of};

use super::allocation::Allocation;
use crate::DeviceBuffer;

impl<T> DeviceBuffer<T> {
    /// The same bytes as elements of another type, which must have the same size and alignment.
    ///
    /// Each of the two types must be an atomic, or a [`DeviceCopy`](crate::DeviceCopy) type for which any bytes are
    /// valid. `T` may have no padding.
    pub fn cast_elem<A>(
        self: For<For<Self, T, impl Proof<T>>, A, impl Proof<A>>,
    ) -> DeviceBuffer<A> {
        const { bits_of::<T, _>().require_cast_to(bits_of::<A, _>()) };
        const {
            assert!(
                size_of::<A>() == size_of::<T>() && align_of::<A>() == align_of::<T>(),
                "`cast_elem` needs a type of the same size and alignment; see `cast_chunks`"
            );
        }
        let len = self.len();
        self.cast(len)
    }

    /// The same bytes as elements of another size, or the buffer back if they do not divide evenly
    /// or are misaligned. It takes the types that [`cast_elem`](Self::cast_elem) does.
    pub fn cast_chunks<A>(
        self: For<For<Self, T, impl Proof<T>>, A, impl Proof<A>>,
    ) -> Result<DeviceBuffer<A>, Self> {
        const { bits_of::<T, _>().require_cast_to(bits_of::<A, _>()) };
        if !self.can_cast_chunks::<A>() {
            return Err(self);
        }
        let len = self.num_bytes() / size_of::<A>();
        Ok(self.cast(len))
    }

    /// Whether [`cast_chunks`](Self::cast_chunks) would succeed.
    #[must_use]
    pub fn can_cast_chunks<A>(&self) -> bool {
        let Allocation { address, bytes, .. } = self.raw;
        size_of::<A>() != 0
            && bytes.is_multiple_of(size_of::<A>())
            && (bytes == 0 || address.is_multiple_of(align_of::<A>() as u64))
    }

    fn cast<A: BufferElement<How>, How>(mut self, len: usize) -> DeviceBuffer<A> {
        if A::BITS.has_padding {
            self.context().session.allow_padding(self.raw.address);
        }
        self.raw.len = len;
        self.raw.has_cells = true;
        DeviceBuffer::typed(self.raw)
    }
}
