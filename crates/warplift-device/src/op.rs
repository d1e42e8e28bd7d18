//! Declares GPU operations, one row each, as calls of the one marker that the compiler expands.

use core::marker::PhantomData;

use warplift_abi::descriptor::{Op, Operand, Scalar};

/// Stands for the operation `op`, whose operands lie at `operands`. On the host it panics.
///
/// # Safety
/// `operands` must be laid out as `op` says, and the operation's own conditions must hold.
#[inline(never)]
#[unsafe(export_name = "__warplift_v1_op")]
pub unsafe extern "C-unwind" fn marker(op: &'static Op, _operands: *mut u8) {
    panic!("`{}` is a GPU operation, and was called on the host", op.name.get())
}

/// A type that an operation can take or give.
pub trait Register {
    /// The type of its parts.
    const SCALAR: Scalar;
    /// How many parts it has.
    const COUNT: u32 = 1;
}

macro_rules! registers {
    ($($scalar:ident: $($ty:ty),*;)*) => {
        $($(impl Register for $ty { const SCALAR: Scalar = Scalar::$scalar; })*)*
    };
}

registers! {
    Bool: bool;
    I16: u16, i16;
    I32: u32, i32;
    I64: u64, i64, usize, isize;
    F32: f32;
    F64: f64;
}

impl<T> Register for *const T {
    const SCALAR: Scalar = Scalar::Pointer;
}

impl<T> Register for *mut T {
    const SCALAR: Scalar = Scalar::Pointer;
}

impl Register for () {
    const SCALAR: Scalar = Scalar::I32;
    const COUNT: u32 = 0;
}

impl<T: Register, const N: usize> Register for [T; N] {
    const SCALAR: Scalar = T::SCALAR;
    const COUNT: u32 = T::COUNT * N as u32;
}

/// The operand of type `T` at `offset`.
pub const fn operand<T: Register>(_: PhantomData<T>, offset: usize) -> Operand {
    Operand { ty: T::SCALAR, count: T::COUNT, immediate: false, value: offset as i64 }
}

/// An operand of type `T` that is known when compiling.
pub const fn immediate<T: Register>(value: i64) -> Operand {
    Operand { ty: T::SCALAR, count: 1, immediate: true, value }
}

/// Runs one operation, as an `unsafe` expression of type `$out`.
///
/// `$kind` is an `OpKind` and `$effects` an `Effects`. Immediates follow the arguments, and may
/// use the generic parameters of the enclosing function; the types may not.
macro_rules! op {
    (
        $kind:ident, $effects:ident, $arch:expr, $name:expr, $text:expr,
        ($($arg:ident: $ty:ty),*) [$($immediate:expr => $immediate_ty:ty),*] -> $out:ty
    ) => {{
        use core::marker::PhantomData;
        use core::mem::MaybeUninit;
        use warplift_abi::descriptor::{Effects, List, Op, OpKind, Text};
        #[repr(C)]
        struct Operands {
            output: MaybeUninit<$out>,
            $($arg: $ty,)*
        }
        let mut operands = Operands { output: MaybeUninit::uninit(), $($arg,)* };
        let op = const {
            &Op {
                kind: OpKind::$kind,
                least_arch: $arch,
                effects: Effects::$effects,
                name: Text::new($name),
                text: Text::new($text),
                outputs: List::new(const { &[$crate::op::operand(PhantomData::<$out>, 0)] }),
                inputs: List::new(const {
                    &[
                        $($crate::op::operand(PhantomData::<$ty>, core::mem::offset_of!(Operands, $arg)),)*
                        $($crate::op::immediate::<$immediate_ty>($immediate as i64),)*
                    ]
                }),
            }
        };
        $crate::op::marker(op, (&raw mut operands).cast());
        operands.output.assume_init()
    }};
}

/// Lists a row for the test that assembles them all.
macro_rules! row {
    ($kind:expr, $arch:expr, $name:ident, $text:expr, ($($ty:ty),*) -> $out:ty) => {
        #[cfg(test)]
        inventory::submit!($crate::op_tests::Row {
            kind: $kind,
            least_arch: $arch,
            name: stringify!($name),
            text: $text,
            output: $crate::op::operand(core::marker::PhantomData::<$out>, 0),
            inputs: &[$($crate::op::operand(core::marker::PhantomData::<$ty>, 0)),*],
        });
    };
}

/// Declares operations as functions. A row is one of
///
/// ```text
/// pub safe fn lane_id() -> u32 = llvm "llvm.nvvm.read.ptx.sreg.laneid";
/// pub unsafe fn sleep(ns: u32) = ptx Volatile "nanosleep.u32 $0;", sm 70;
/// ```
///
/// where `Volatile` is an `Effects`. A row marked `safe` asserts that no call can cause undefined
/// behaviour.
macro_rules! ops {
    ($(
        $(#[$attr:meta])*
        $vis:vis $safety:ident fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $(-> $out:ty)?
            = $how:ident $($effects:ident)? $text:literal $(, sm $arch:expr)?;
    )*) => {$(
        row!(ops!(@kind $how), ops!(@or $($arch)?; 0), $name, $text, ($($ty),*) -> ops!(@type $($out)?));
        ops! {
            @declare $safety, $(#[$attr])* $vis fn $name($($arg: $ty),*) $(-> $out)? {
                // SAFETY: `op!` lays the operands out, and the row answers for the operation.
                unsafe {
                    ops!(@run $how $($effects)?, ops!(@or $($arch)?; 0), stringify!($name), $text,
                        ($($arg: $ty),*) [] -> ops!(@type $($out)?))
                }
            }
        }
    )*};
    (@declare safe, $(#[$attr:meta])* $vis:vis fn $($rest:tt)*) => {
        $(#[$attr])* #[inline(always)] $vis fn $($rest)*
    };
    (@declare unsafe, $(#[$attr:meta])* $vis:vis fn $($rest:tt)*) => {
        $(#[$attr])* #[inline(always)] $vis unsafe fn $($rest)*
    };
    (@run llvm, $($rest:tt)*) => { op!(Intrinsic, Memory, $($rest)*) };
    (@run ptx $effects:ident, $($rest:tt)*) => { op!(Assembly, $effects, $($rest)*) };
    (@kind llvm) => { "Intrinsic" };
    (@kind ptx) => { "Assembly" };
    (@or $value:expr; $default:literal) => { $value };
    (@or ; $default:literal) => { $default };
    (@type) => { () };
    (@type $out:ty) => { $out };
}

/// Declares functions that are one pure instruction each. A group has a signature, the operands,
/// the least architecture and what its rows do. A row is a name and an opcode.
macro_rules! pure_ops {
    ($($args:tt -> $out:ty = $operands:literal, sm $arch:literal, $doc:literal {
        $($name:ident $opcode:literal),* $(,)?
    })*) => {$($(
        pure_ops!(@row $name $args -> $out, concat!($opcode, " ", $operands, ";"), $arch,
            concat!($doc, " This is `", $opcode, "`, from sm_", $arch, "."));
    )*)*};
    (@row $name:ident($($arg:ident: $ty:ty),*) -> $out:ty, $text:expr, $arch:expr, $doc:expr) => {
        row!("Assembly", $arch, $name, $text, ($($ty),*) -> $out);
        #[doc = $doc]
        #[inline(always)]
        pub fn $name($($arg: $ty),*) -> $out {
            // SAFETY: the instruction only computes, and has a result for all operands.
            unsafe { op!(Assembly, Pure, $arch, stringify!($name), $text, ($($arg: $ty),*) [] -> $out) }
        }
    };
}
