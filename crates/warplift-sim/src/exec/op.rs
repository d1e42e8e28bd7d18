//! A decoded op, and the registers that it names.

use super::{Access, Cx};
use crate::error::Result;
use crate::memory::JUNK;

/// One value for each lane of a warp.
pub(crate) type Lanes<T> = [T; 32];

/// The lanes of a mask, from the lowest.
#[inline]
pub(crate) fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize & 31);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The inverse of [`lanes`].
#[inline]
pub(crate) fn mask_of(lanes: impl Iterator<Item = usize>) -> u32 {
    lanes.fold(0, |mask, lane| mask | 1 << lane)
}

/// The unit in which registers, and a block's memory, are allocated.
#[derive(Clone, Copy, Hash)]
#[repr(C, align(128))]
pub(crate) struct Slot(pub Lanes<u32>);

impl Slot {
    pub const SIZE: usize = size_of::<Self>();
    pub const JUNK: Self = Self([u32::from_ne_bytes([JUNK; 4]); 32]);
    pub const ZERO: Self = Self([0; 32]);

    // `bytemuck` would do these two, but each choice of its features would compile the simulator again.
    pub fn bytes_mut(slots: &mut [Self]) -> &mut [u8] {
        // SAFETY: a slot is words with no padding, and any bytes are a valid one.
        unsafe { std::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), size_of_val(slots)) }
    }

    pub fn words_mut(slots: &mut [Self]) -> &mut [u32] {
        // SAFETY: a slot is 32 words.
        unsafe { std::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), slots.len() * 32) }
    }
}

/// How a register is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    /// A mask in the first word of a slot.
    Pred,
    /// Lanes of 32 bits. An 8- or 16-bit value leaves the rest unspecified.
    Word,
    /// Lanes of 64 bits, in two slots.
    Long,
}

impl Class {
    pub fn of_bits(bits: u32) -> Self {
        match bits {
            1 => Self::Pred,
            ..=32 => Self::Word,
            _ => Self::Long,
        }
    }

    pub fn slots(self) -> usize {
        if self == Self::Long { 2 } else { 1 }
    }
}

/// A slot of the frame, or of the function's constants. Until `decode::registers` has run, the
/// index of one in the frame is that of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reg(u32);

impl Reg {
    pub fn new(index: usize, class: Class, is_constant: bool) -> Self {
        Self((index * Slot::SIZE) as u32 | (class as u32) << 1 | u32::from(is_constant))
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize / Slot::SIZE
    }

    #[inline(always)]
    pub fn class(self) -> Class {
        match self.0 >> 1 & 3 {
            0 => Class::Pred,
            1 => Class::Word,
            _ => Class::Long,
        }
    }

    #[inline(always)]
    pub fn is_constant(self) -> bool {
        self.0 & 1 != 0
    }
}

/// What the lanes that ran an action do next.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Next,
    /// They go on to the next op, but some lanes of the warp have stopped or resumed.
    Pause,
    /// The action has put them elsewhere.
    Moved,
}

pub(crate) type Step = Result<Flow>;

/// What an op does to the lanes of `mask`, which is never empty.
pub(crate) trait Action: Send + Sync {
    fn run(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step;

    /// What it does at the address in its last argument, if it is a load, a store or an atomic.
    fn access(&self) -> Option<Access> {
        None
    }
}

pub(crate) fn action(
    run: impl Fn(&mut Cx<'_>, &[Reg], u32) -> Step + Send + Sync + 'static,
) -> Box<dyn Action> {
    struct Closure<F>(F);
    impl<F: Fn(&mut Cx<'_>, &[Reg], u32) -> Step + Send + Sync> Action for Closure<F> {
        fn run(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step {
            self.0(cx, args, mask)
        }
    }
    Box::new(Closure(run))
}

/// An action that can't fail, and after which its lanes go on.
pub(crate) fn infallible(
    run: impl Fn(&mut Cx<'_>, &[Reg], u32) + Send + Sync + 'static,
) -> Box<dyn Action> {
    action(move |cx, args, mask| {
        run(cx, args, mask);
        Ok(Flow::Next)
    })
}

/// An action that runs `run` for each active lane, which is blamed if it fails.
pub(crate) fn per_lane(
    run: impl Fn(&mut Cx<'_>, &[Reg], usize) -> Result<()> + Send + Sync + 'static,
) -> Box<dyn Action> {
    action(move |cx, args, mask| {
        lanes(mask)
            .try_for_each(|lane| run(cx, args, lane).map_err(|error| error.in_lane(lane)))?;
        Ok(Flow::Next)
    })
}

/// The predicate that chooses an op's lanes.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub reg: Reg,
    pub negated: bool,
}

/// What the decoder's analyses need to know of an action.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It only computes registers from registers.
    Pure,
    Effect,
    /// Its lanes never reach the next op.
    End,
}

pub(crate) struct Op {
    /// `None` for a branch.
    pub action: Option<Box<dyn Action>>,
    /// The registers written, then those read.
    pub args: Box<[Reg]>,
    pub guard: Option<Guard>,
    /// Where a branch goes: a label until `decode::layout` has run, and then an op.
    pub target: u32,
    pub line: u32,
    /// The index of its `OpInfo`, on an observed device.
    pub info: u32,
    pub written: u16,
    pub kind: Kind,
}

impl Op {
    pub fn branch(guard: Option<Guard>, target: u32, line: u32) -> Self {
        Self {
            action: None,
            args: Box::new([]),
            guard,
            target,
            line,
            info: 0,
            written: 0,
            kind: Kind::End,
        }
    }

    pub fn writes(&self) -> &[Reg] {
        &self.args[..self.written.into()]
    }

    /// The frame's registers that the op reads.
    pub fn reads(&self) -> impl Iterator<Item = Reg> {
        let sources = self.args[self.written.into()..].iter().copied();
        sources.chain(self.guard.map(|guard| guard.reg)).filter(|reg| !reg.is_constant())
    }
}
