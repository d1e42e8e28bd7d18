//! Declares GPU operations, as calls of the one marker that the compiler expands.
//!
//! An operation is a row of `ops!`: a signature, and an [`Op`] made of the words in [`row`].
//! `ptx_table!` writes the rows of a family of instructions, and `op!`, which each row expands to,
//! serves the few functions that are generic.

mod operands;
#[cfg(test)]
pub mod tests;

pub use operands::{Register, in_place, over};

use warplift_abi::op::Op;

/// Stands for the operation `op`, whose operands lie at `operands`. On the host it panics.
///
/// # Safety
/// `operands` must be laid out as `op` says, and the operation's own conditions must hold.
#[inline(never)]
#[unsafe(export_name = "__warplift_v1_op")]
pub unsafe extern "C-unwind" fn marker(op: &'static Op, _operands: *mut u8) {
    panic!("`{}` is a GPU operation, and was called on the host", op.name.get())
}

/// What is in scope in a row.
pub mod row {
    pub use warplift_abi::arch::Feature::*;
    use warplift_abi::op::{Effects, Op};
    pub use warplift_abi::op::{Effects::*, OpKind, Scope::*, Uniformity::*};
    use warplift_abi::target::{ALL, AMDGPU, NVPTX};

    pub use super::operands::{Below, InShared, Known, Source};

    /// Inline PTX.
    pub const fn ptx(effects: Effects, text: &'static str) -> Op {
        Op::new(OpKind::Assembly, NVPTX, effects, text)
    }

    /// An intrinsic of some targets. One whose name begins `warplift.late.` is not LLVM's: the
    /// compiler supplies it when it emits the target's code.
    pub const fn intrinsic(targets: u32, effects: Effects, name: &'static str) -> Op {
        Op::new(OpKind::Intrinsic, targets, effects, name)
    }

    /// An intrinsic of NVIDIA's. LLVM knows its effects.
    pub const fn nvvm(name: &'static str) -> Op {
        intrinsic(NVPTX, Memory, name)
    }

    /// The same for AMD.
    pub const fn amdgcn(name: &'static str) -> Op {
        intrinsic(AMDGPU, Memory, name)
    }

    /// The same for one that every back end has.
    pub const fn llvm(name: &'static str) -> Op {
        intrinsic(ALL, Memory, name)
    }

    /// A request to the compiler.
    pub const fn request(kind: OpKind) -> Op {
        Op::new(kind, ALL, Memory, "")
    }

    /// What each target supplies in its own way, in `targets/`.
    pub const PORTABLE: Op = request(OpKind::Portable);
}

/// Runs one operation, as an `unsafe` expression of type `$out`. Any immediates follow the arguments.
macro_rules! op {
    (
        $name:expr, $op:expr,
        ($($value:expr => $ty:ty),*) $([$($immediate:expr),*])? -> $out:ty
    ) => {{
        use core::mem::MaybeUninit;
        use $crate::op::row::*;
        let mut operands: (MaybeUninit<$out>, $($ty,)*) = (MaybeUninit::uninit(), $($value,)*);
        let op = const {
            let immediates = const { &[$($($immediate as i64),*)?] };
            &$crate::op::over::<(MaybeUninit<$out>, $($ty,)*)>($op, $name, immediates)
        };
        $crate::op::marker(op, (&raw mut operands).cast());
        operands.0.assume_init()
    }};
}

/// Declares operations as functions.
///
/// ```text
/// pub safe fn any_sync(mask: u32, predicate: bool) -> bool
///     = nvvm("llvm.nvvm.vote.any.sync").masked(0).gives(PerSubgroup);
/// pub unsafe fn mbarrier_inval(bar: *mut Barrier => InShared)
///     = ptx(Memory, "mbarrier.inval.shared.b64 [$0];").needs(Sm80);
/// ```
///
/// `=>` names the form in which the instruction takes an argument. A row marked `safe` asserts that
/// no call can cause undefined behaviour.
macro_rules! ops {
    ($(
        $(#[$attr:meta])*
        $vis:vis $safety:ident fn $name:ident($($arg:ident: $ty:ty $(=> $form:ty)?),* $(,)?)
            $(-> $out:ty)? = $op:expr;
    )*) => {$(
        #[cfg(test)]
        inventory::submit!({
            use $crate::op::row::*;
            type Operands =
                (core::mem::MaybeUninit<ops!(@last () $(, $out)?)>, $(ops!(@last $ty $(, $form)?),)*);
            $crate::op::tests::Row($crate::op::over::<Operands>($op, stringify!($name), &[]))
        });
        ops! {
            @declare $safety, $(#[$attr])* $vis fn $name($($arg: $ty),*) $(-> $out)? {
                // SAFETY: `op!` lays the operands out, and the row answers for the operation.
                unsafe {
                    op!(stringify!($name), $op,
                        ($($(<$form>::from)?($arg) => ops!(@last $ty $(, $form)?)),*)
                        -> ops!(@last () $(, $out)?))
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
    (@last $only:ty) => { $only };
    (@last $first:ty, $last:ty) => { $last };
}

/// Writes the rows of instructions that differ in a word. A comment covers the groups below it.
///
/// ```text
/// /// Loads a matrix.
/// unsafe (row: *const u8 => InShared) -> u32
///     = Memory("ldmatrix.sync.aligned." .. "$0, [$1];") [needs(Sm80), aligned(Subgroup)] {
///     load "m8n8.x1.b16", load_transposed "m8n8.x1.trans.b16",
/// }
/// ```
///
/// Each row's text takes the place of the `..`.
macro_rules! ptx_table {
    ($($(#[doc = $doc:expr])+ $(
        $safety:ident $args:tt -> $out:ty = $effects:ident $text:tt $says:tt $rows:tt
    )+)*) => {$(
        ptx_table!(@groups [$($doc),+] $([$safety $args [$out] $effects $text $says $says] $rows)+);
    )*};
    (@groups $docs:tt $($group:tt { $($name:ident $word:literal),* $(,)? })+) => {
        $($(ptx_table!(@row $docs $group $name $word);)*)+
    };
    (
        @row [$($doc:expr),+] [
            $safety:ident $args:tt [$out:ty] $effects:ident($($start:literal)* .. $operands:literal)
            [$($method:ident $value:tt),*] $says:tt
        ] $name:ident $word:literal
    ) => {
        ops! {
            #[doc = concat!(" `", $($start,)* $word, "`", ptx_table!(@needs $says), ".")]
            ///
            $(#[doc = $doc])+
            pub $safety fn $name $args -> $out
                = ptx($effects, concat!($($start,)* $word, " ", $operands))$(.$method $value)*;
        }
    };
    (@needs [needs($feature:ident) $($rest:tt)*]) => {
        concat!(", which needs [", stringify!($feature), "](crate::Feature::", stringify!($feature), ")")
    };
    (@needs $says:tt) => { "" };
}

/// Lists a call of a function that is no row, for the test that assembles every operation.
macro_rules! call {
    ($feature:ident, $callee:expr, ($($arg:ident),*)) => {
        #[cfg(test)]
        inventory::submit!($crate::op::tests::Call {
            needs: warplift_abi::arch::Feature::$feature,
            module: module_path!(),
            callee: $callee,
            args: &[$(stringify!($arg)),*],
        });
    };
}

/// Runs `$opcode N`, which waits until at most `$count` groups are pending.
///
/// The instruction takes only a constant, to which the `match` folds. Above 15 it waits for more
/// than was asked, which is always right.
macro_rules! wait_for_groups {
    ($name:ident, $opcode:literal, $count:expr, $feature:ident) => {{
        call!($feature, stringify!($name), (count));
        #[inline(always)]
        fn wait<const N: u32>() {
            // SAFETY: it only waits.
            unsafe {
                op!(stringify!($name), ptx(Memory, concat!($opcode, " $0;")).needs($feature),
                    () [N] -> ())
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
