//! Turns a function of one lane's operands into an op for a whole warp.
//!
//! [`wide`] compiles a vector loop for its function, so it is kept for common instructions. [`each`]
//! and [`narrow`] share one loop that calls the function for each lane, and cost little to compile.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Action, Class, Cx, Flow, Kind, Lanes, Reg, Slot, Step, infallible, lanes};
use crate::syntax::Ty;
use crate::vectors::{has_vectors, vector_code, vectorised};

/// Computes an op's first argument from the others.
pub(super) struct Rule {
    action: Box<dyn Action>,
    /// The classes of arguments that a vector loop was compiled for.
    classes: &'static [Class],
}

/// A rule over the bits of up to four operands. Bits above an operand's type are unspecified.
pub(super) fn each(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Rule {
    each_lane(Box::new(function))
}

fn each_lane(function: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>) -> Rule {
    let action = infallible(move |cx, args, mask| {
        let mut operands = [[0; 32]; 4];
        args[1..].iter().zip(&mut operands).for_each(|(&reg, values)| cx.read(reg, values));
        let [mut a, b, c, d] = operands;
        lanes(mask).for_each(|lane| a[lane] = function([a[lane], b[lane], c[lane], d[lane]]));
        cx.write(args[0], mask, &a);
    });
    Rule { action, classes: &[] }
}

/// A rule over whole masks, for predicates.
pub(super) fn on_masks(function: fn(u32, u32) -> u32) -> Rule {
    let action = infallible(move |cx, args, mask| {
        let bits = function(cx.predicate(args[1]), cx.predicate(args[args.len() - 1]));
        cx.set_predicate(args[0], mask, bits);
    });
    Rule { action, classes: &[] }
}

/// A rule over typed operands, a lane at a time.
pub(super) fn narrow<S>(function: impl Function<S>) -> Rule {
    each(move |operands| function.apply(|index, _| operands[index]).to_bits())
}

/// A rule over typed operands, in vectors. It also runs on inactive lanes, so it must not panic.
pub(super) fn wide<S: 'static, F: Function<S>>(function: F) -> Rule {
    if !has_vectors() {
        return narrow(function);
    }
    Rule { action: Box::new(Wide(function, PhantomData)), classes: F::CLASSES }
}

/// A Rust type that a lane can hold.
pub(super) trait Lane: Copy {
    const CLASS: Class;
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! lane_types {
    ($($class:ident: $($ty:ty),+ => |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$($(
        impl Lane for $ty {
            const CLASS: Class = Class::$class;
            #[inline(always)]
            fn from_bits($bits: u64) -> Self { $from }
            #[inline(always)]
            fn to_bits(self) -> u64 { let $value = self; $to }
        }
    )+)*};
}

lane_types! {
    Pred: bool => |bits| bits != 0, |value| value.into();
    Word: u8, i8, u16, i16, u32, i32 => |bits| bits as Self, |value| value as u64;
    Long: u64, i64 => |bits| bits as Self, |value| value as u64;
    Word: f32 => |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    Long: f64 => |bits| f64::from_bits(bits), |value| value.to_bits();
}

/// A closure over lanes, with `S` as the tuple of its parameters.
pub(super) trait Function<S>: Send + Sync + 'static {
    type Output: Lane;
    /// The result's class, and then each parameter's.
    const CLASSES: &'static [Class];
    /// Calls the closure, asking `operand` for the bits of each parameter.
    fn apply(&self, operand: impl Fn(usize, Class) -> u64) -> Self::Output;
}

macro_rules! arities {
    ($(($($ty:ident $index:literal),+))*) => {$(
        impl<F, R: Lane, $($ty: Lane),+> Function<($($ty,)+)> for F
        where
            F: Fn($($ty),+) -> R + Send + Sync + 'static,
        {
            type Output = R;
            const CLASSES: &'static [Class] = &[R::CLASS, $($ty::CLASS),+];
            #[inline(always)]
            fn apply(&self, operand: impl Fn(usize, Class) -> u64) -> R {
                self($($ty::from_bits(operand($index, $ty::CLASS))),+)
            }
        }
    )*};
}

arities! { (A 0) (A 0, B 1) (A 0, B 1, C 2) }

struct Wide<F, S>(F, PhantomData<fn(S)>);

impl<S, F: Function<S>> Action for Wide<F, S> {
    fn run(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step {
        // SAFETY: `wide` checked the CPU, and `apply` checked the arguments' classes.
        unsafe { run_wide(&self.0, cx, args, mask) };
        Ok(Flow::Next)
    }
}

vector_code! {
    /// # Safety
    /// `args` must have the classes of `F`, and the CPU must have vectors.
    unsafe fn run_wide<S, F: Function<S>>(function: &F, cx: &mut Cx<'_>, args: &[Reg], mask: u32) {
        let last = F::CLASSES.len() - 1;
        let args = &args[..=last];
        let sources = [1, 2, 3].map(|index| cx.slot(args[last.min(index)]));
        let result = |lane: usize| {
            // SAFETY: each source holds what its class says.
            let operand = |index: usize, class| unsafe {
                match class {
                    Class::Pred => u64::from((*sources[index]).0[0] & 1 << lane != 0),
                    Class::Word => (*sources[index]).0[lane].into(),
                    Class::Long => (*sources[index].cast::<Lanes<u64>>())[lane],
                }
            };
            function.apply(operand).to_bits()
        };
        // SAFETY: the target's class is the result's, and the CPU has vectors.
        unsafe {
            match F::Output::CLASS {
                Class::Pred => {
                    let mut bits = 0;
                    for lane in 0..32 {
                        bits |= (result(lane) as u32).wrapping_neg() & 1 << lane;
                    }
                    cx.set_predicate(args[0], mask, bits);
                }
                Class::Word => write_lanes(cx, args[0], mask, |lane| result(lane) as u32),
                Class::Long => write_lanes(cx, args[0], mask, result),
            }
        }
    }
}

/// Sets the lanes of `mask` in `target`. Every value is computed before any is written.
///
/// # Safety
/// `T` must be as wide as `target`'s lanes.
#[inline(always)]
unsafe fn write_lanes<T: Copy>(
    cx: &mut Cx<'_>,
    target: Reg,
    mask: u32,
    value: impl Fn(usize) -> T,
) {
    let mut values = [MaybeUninit::uninit(); 32];
    for (lane, slot) in values.iter_mut().enumerate() {
        slot.write(value(lane));
    }
    let target: *mut Slot = cx.slot(target);
    // SAFETY: every value is written, and `target` holds 32 of them.
    unsafe {
        let values = *values.as_ptr().cast::<Lanes<T>>();
        // The registers of lanes that have exited may be overwritten.
        if mask == cx.warp.live {
            *target.cast() = values;
        } else {
            let partial = values;
            merge(&mut *target.cast(), &partial, mask);
        }
    }
}

vectorised! {
    fn merge<T: Copy>(target: &mut Lanes<T>, values: &Lanes<T>, mask: u32) {
        for (lane, (target, &value)) in target.iter_mut().zip(values).enumerate() {
            *target = std::hint::select_unpredictable(mask & 1 << lane != 0, value, *target);
        }
    }
}

impl Decoder<'_> {
    /// Emits `target = rule(sources)`.
    pub(super) fn apply(&mut self, rule: Rule, target: Reg, sources: &[Reg]) {
        let classes = [target].into_iter().chain(sources.iter().copied()).map(Reg::class);
        assert!(rule.classes.is_empty() || classes.eq(rule.classes.iter().copied()));
        self.emit(Kind::Pure, rule.action, &[target], sources);
    }

    /// Emits `rule(sources)` into a new temporary.
    pub(super) fn derive(&mut self, rule: Rule, class: Class, sources: &[Reg]) -> Reg {
        let target = self.temporary(class);
        self.apply(rule, target, sources);
        target
    }

    /// The instruction's operands as a result and sources of these types.
    pub(super) fn registers(&mut self, result: Ty, sources: &[Ty]) -> Result<(Reg, Vec<Reg>)> {
        let split = self.operands.split_first().filter(|(_, rest)| rest.len() == sources.len());
        let (target, rest) = split.ok_or_else(bad_form)?;
        let sources = rest.iter().zip(sources).map(|(operand, &ty)| self.source(operand, ty));
        let sources = sources.collect::<Result<_>>()?;
        Ok((self.target(target, result)?, sources))
    }

    /// Emits the whole instruction as one rule over operands of these types.
    pub(super) fn compute(&mut self, rule: Rule, result: Ty, sources: &[Ty]) -> Result<()> {
        let (target, sources) = self.registers(result, sources)?;
        self.apply(rule, target, &sources);
        Ok(())
    }
}

/// Makes a rule with `wide` or `narrow`, from a closure in which `$T` is `$ty`.
macro_rules! typed {
    ($make:ident, $T:ident = $ty:ty, $function:expr) => {{
        type $T = $ty;
        $crate::isa::rule::$make($function)
    }};
}

/// A rule for a 16-, 32- or 64-bit type, from a closure in which `$T` is the unsigned type.
macro_rules! by_width {
    ($ty:expr, $T:ident, $function:expr) => {
        match $ty.bits() {
            16 => $crate::isa::rule::typed!(wide, $T = u16, $function),
            32 => $crate::isa::rule::typed!(wide, $T = u32, $function),
            _ => $crate::isa::rule::typed!(wide, $T = u64, $function),
        }
    };
}

/// Like [`by_width`], but `$T` is signed if the type is.
macro_rules! by_type {
    ($ty:expr, $T:ident, $function:expr) => {
        match ($ty.bits(), $ty.is_signed()) {
            (16, false) => $crate::isa::rule::typed!(narrow, $T = u16, $function),
            (16, true) => $crate::isa::rule::typed!(narrow, $T = i16, $function),
            (32, false) => $crate::isa::rule::typed!(wide, $T = u32, $function),
            (32, true) => $crate::isa::rule::typed!(wide, $T = i32, $function),
            (_, false) => $crate::isa::rule::typed!(wide, $T = u64, $function),
            (_, true) => $crate::isa::rule::typed!(wide, $T = i64, $function),
        }
    };
}

pub(super) use {by_type, by_width, typed};
