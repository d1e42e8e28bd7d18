//! Declares operations that take pointers into one kind of memory, and waits for groups of them.

use warplift_abi::descriptor::Scalar;

use crate::op::Register;

/// A pointer that an instruction takes as a 32-bit address in shared memory.
#[repr(transparent)]
pub(crate) struct InShared(pub *const ());

/// A pointer that an instruction only reads through.
#[repr(transparent)]
pub(crate) struct Source(pub *const ());

impl Register for InShared {
    const SCALAR: Scalar = Scalar::SharedPointer;
}

impl Register for Source {
    const SCALAR: Scalar = Scalar::SourcePointer;
}

/// Declares unsafe functions that are inline PTX which may read, write or order any memory:
///
/// ```text
/// pub unsafe fn mbarrier_inval(bar: *mut Barrier => InShared) = "mbarrier.inval.shared.b64 [$0];", sm 80;
/// ```
macro_rules! memory_ops {
    ($(
        $(#[$attr:meta])*
        $vis:vis unsafe fn $name:ident($($arg:ident: $ty:ty $(=> $form:ident)?),* $(,)?)
            $(-> $out:ty)? = $text:expr, sm $arch:expr;
    )*) => {$(
        row!("Assembly", $arch, $name, $text,
            ($(memory_ops!(@type $ty $(, $form)?)),*) -> ops!(@type $($out)?));
        $(#[$attr])*
        #[inline(always)]
        $vis unsafe fn $name($($arg: $ty),*) $(-> $out)? {
            $($(let $arg = $crate::memory_op::$form($arg as *const ());)?)*
            // SAFETY: `op!` lays the operands out, and the caller answers for the operation.
            unsafe {
                op!(Assembly, Memory, $arch, stringify!($name), $text,
                    ($($arg: memory_ops!(@type $ty $(, $form)?)),*) [] -> ops!(@type $($out)?))
            }
        }
    )*};
    (@type $ty:ty) => { $ty };
    (@type $ty:ty, $form:ident) => { $crate::memory_op::$form };
}

/// Runs `$opcode N`, which waits until at most `$count` groups are pending.
///
/// The instruction takes only a constant, to which the `match` folds. Above 15 it waits for more
/// than was asked, which is always right.
macro_rules! wait_for_groups {
    ($name:ident, $opcode:literal, $count:expr, sm $arch:literal) => {{
        row!("Assembly", $arch, $name, concat!($opcode, " 15;"), () -> ());
        #[inline(always)]
        fn wait<const N: u32>() {
            // SAFETY: it only waits.
            unsafe {
                op!(Assembly, Memory, $arch, stringify!($name), concat!($opcode, " $0;"),
                    () [N => u32] -> ())
            }
        }
        wait_for_groups!(@choose wait, $count, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14)
    }};
    (@choose $wait:ident, $count:expr, $($n:literal)*) => {
        match $count {
            $($n => $wait::<$n>(),)*
            _ => $wait::<15>(),
        }
    };
}
