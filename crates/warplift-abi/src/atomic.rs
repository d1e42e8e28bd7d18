//! The immediates of an [atomic operation](crate::op::OpKind::Atomic) or a fence.

use crate::descriptor::numbered;

numbered! {
    /// What an atomic access does with its first integer.
    Access {
        /// Ignores it.
        Load,
        /// Writes it.
        Store,
        /// Writes the second integer if it finds the first.
        CompareAndSwap,
        /// Writes it, and reads as well.
        Exchange,
        /// Adds it, wrapping.
        Add,
        /// Adds it as a float.
        FloatAdd,
        /// Bitwise and.
        And,
        /// Bitwise or.
        Or,
        /// Bitwise exclusive or.
        Xor,
        /// Keeps the greater, as signed.
        Max,
        /// Keeps the lesser, as signed.
        Min,
        /// Keeps the greater, as unsigned.
        UnsignedMax,
        /// Keeps the lesser, as unsigned.
        UnsignedMin,
    }
}

numbered! {
    /// The ordering of an atomic access, as in `core`.
    Order {
        /// None with other accesses.
        Relaxed,
        /// Later accesses stay later.
        Acquire,
        /// Earlier accesses stay earlier.
        Release,
        /// Both.
        AcqRel,
        /// Both, and one order among all such accesses.
        SeqCst,
    }
}

numbered! {
    /// The threads for which an access is atomic.
    MemoryScope {
        /// Those of the block.
        Block,
        /// Those of the device.
        Device,
        /// Those of the host and of every device.
        System,
    }
}
