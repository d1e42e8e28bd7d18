//! Declares large families of inline PTX, whose operands are arrays and whose rows differ in a word.

use core::mem::{MaybeUninit, offset_of};

use warplift_abi::descriptor::{Effects, List, Op, OpKind, Operand, Scalar, Text};

use crate::cusimd::{CuSimd, SimdElement};
use crate::op::Register;

/// An operand that is written into the instruction. The build fails unless it is a constant once
/// everything has been inlined.
#[repr(transparent)]
pub struct Known(pub i64);

impl Register for Known {
    const SCALAR: Scalar = Scalar::Known;
}

impl<T: Register + SimdElement, const N: usize> Register for CuSimd<T, N> {
    const SCALAR: Scalar = T::SCALAR;
    const COUNT: u32 = N as u32;
}

/// A tuple of an operation's result and then its arguments.
pub trait Operands {
    /// The result.
    const OUTPUTS: &[Operand];
    /// The arguments.
    const INPUTS: &[Operand];
}

const fn at<T: Register>(offset: usize) -> Operand {
    crate::op::operand(core::marker::PhantomData::<T>, offset)
}

macro_rules! tuples {
    ([$($index:tt $ty:ident)*] $($next:tt $next_ty:ident $($rest:tt)*)?) => {
        impl<O: Register, $($ty: Register),*> Operands for (MaybeUninit<O>, $($ty,)*) {
            const OUTPUTS: &[Operand] = &[at::<O>(offset_of!(Self, 0))];
            const INPUTS: &[Operand] = &[$(at::<$ty>(offset_of!(Self, $index))),*];
        }
        tuples!(@then [$($index $ty)*] $($next $next_ty $($rest)*)?);
    };
    (@then $all:tt) => {};
    (@then [$($done:tt)*] $next:tt $ty:ident $($rest:tt)*) => {
        tuples!([$($done)* $next $ty] $($rest)*);
    };
}

tuples!([] 1 A 2 B 3 C 4 D 5 E 6 F 7 G 8 H);

/// Inline PTX over the tuple `T`.
pub const fn describe<T: Operands>(
    effects: Effects,
    least_arch: u32,
    name: &'static str,
    text: &'static str,
) -> Op {
    let (name, text) = (Text::new(name), Text::new(text));
    let (outputs, inputs) = (List::new(T::OUTPUTS), List::new(T::INPUTS));
    Op { kind: OpKind::Assembly, least_arch, effects, name, text, outputs, inputs }
}

/// Makes the result of `op` the `T` that its first argument points at.
pub const fn in_place<T: Register>(op: Op) -> Op {
    Op { kind: OpKind::InPlace, outputs: List::new(const { &[at::<T>(0)] }), ..op }
}

/// Runs inline PTX, as an `unsafe` expression. Unlike in `op!`, the types may be generic.
macro_rules! instruction {
    (
        $effects:ident, $needs:expr, $name:expr, $text:expr,
        ($($value:expr => $ty:ty),*) -> $out:ty $(, updating $place:ty)?
    ) => {{
        use core::mem::MaybeUninit;
        let mut operands: (MaybeUninit<$out>, $($ty,)*) = (MaybeUninit::uninit(), $($value,)*);
        let op = const {
            &$($crate::instructions::in_place::<$place>)?(
                $crate::instructions::describe::<(MaybeUninit<$out>, $($ty,)*)>(
                    warplift_abi::descriptor::Effects::$effects, $needs, $name, $text,
                )
            )
        };
        $crate::op::marker(op, (&raw mut operands).cast());
        operands.0.assume_init()
    }};
}

/// An architecture, as in `80`, `100 a` or `80, ptx 85`, as a number or in words.
macro_rules! needs {
    (90 a) => { warplift_abi::arch::SM_90A };
    (100 a) => { warplift_abi::arch::SM_100A };
    (120 a) => { warplift_abi::arch::SM_120A };
    (100 a or 120 a) => { warplift_abi::arch::SM_100A | warplift_abi::arch::DESKTOP_BLACKWELL };
    ($level:literal $(, ptx $version:literal)?) => {
        $level $(| warplift_abi::arch::since_ptx($version))?
    };
    (@words $level:literal a $(or $other:literal a)?) => {
        concat!("on sm_", $level, "a" $(, " or sm_", $other, "a")?)
    };
    (@words $level:literal $(, ptx $version:literal)?) => { concat!("from sm_", $level) };
}

/// Lists a call for the test that assembles them all.
macro_rules! call {
    ($needs:expr, $callee:expr, ($($arg:ident),*)) => {
        #[cfg(test)]
        inventory::submit!($crate::op_tests::Call {
            least_arch: $needs,
            module: module_path!(),
            callee: $callee,
            args: &[$(stringify!($arg)),*],
        });
    };
}

/// Declares functions of one instruction each, which share the documentation that comes first.
///
/// ```text
/// unsafe (row: *const u8 as shared) -> u32 = Memory, sm [75], "ld." "$0, [$1];" { load "b32" }
/// ```
///
/// A group gives the start of the opcode and the operands, and each row the rest of the opcode.
/// `as shared` passes a pointer as a shared address, and `as below(2)` a constant under 2.
macro_rules! ptx_table {
    ($doc:expr; $(
        $safety:ident $args:tt -> $out:ty = $effects:ident, sm $needs:tt, $start:literal $operands:literal {
            $($name:ident $rest:literal),* $(,)?
        }
    )*) => {$($(
        ptx_table!(@row $doc, $safety $name $args -> $out = $effects, $needs,
            concat!($start, $rest), $operands);
    )*)*};
    (
        @row $doc:expr, $safety:ident $name:ident($($arg:ident: $ty:ty $(as $how:ident $(($limit:literal))?)?),*)
        -> $out:ty = $effects:ident, [$($needs:tt)*], $opcode:expr, $operands:literal
    ) => {
        call!(needs!($($needs)*), stringify!($name), ($($arg),*));
        ops! {
            @declare $safety,
            #[doc = concat!("`", $opcode, "`, ", needs!(@words $($needs)*), ".\n\n", $doc)]
            pub fn $name($($arg: $ty),*) -> $out {
                // SAFETY: `instruction!` lays the operands out, and the row answers for the rest.
                unsafe {
                    instruction!($effects, needs!($($needs)*), stringify!($name),
                        concat!($opcode, " ", $operands),
                        ($(ptx_table!(@value $arg $($how $(($limit))?)?) => ptx_table!(@type $ty $(, $how)?)),*)
                        -> $out)
                }
            }
        }
    };
    (@value $arg:ident) => { $arg };
    (@value $arg:ident shared) => { $crate::memory_op::InShared($arg as *const ()) };
    (@value $arg:ident below($limit:literal)) => { $crate::instructions::selector($arg, $limit) };
    (@type $ty:ty) => { $ty };
    (@type $ty:ty, shared) => { $crate::memory_op::InShared };
    (@type $ty:ty, below) => { $crate::instructions::Known };
}

/// A selector that has `count` values.
#[inline(always)]
pub fn selector(value: u32, count: u32) -> Known {
    assert!(value < count, "the instruction does not have that selector");
    Known(value.into())
}
