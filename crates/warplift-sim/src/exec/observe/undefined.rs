//! Tracks undefined bits through registers, so that only their use is a finding.
//!
//! Memory has a shadow copy in which a set bit is undefined. A register is listed only while it has
//! such bits, so code that has none runs with one test for each op.

use super::op_info::{OpInfo, Propagation, Role, Scope};
use crate::exec::{Action, Class, Cx, Lanes, Reg, Step, lanes};

/// Where undefined bits came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// A read of shared or global memory.
    Memory,
    /// A read of the stack or the heap, where values have padding and unused variants.
    Value,
    /// A shuffle from an inactive lane.
    Shuffle,
}

#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub line: u32,
    pub cause: Cause,
    /// Whether they have been through arithmetic, and not only copied.
    pub is_computed: bool,
}

#[derive(Clone)]
pub(super) struct Taint {
    pub bits: Lanes<u64>,
    pub origin: Origin,
}

impl Taint {
    /// The first lane of `mask` with any of these `bits` undefined.
    pub fn lane(&self, mask: u32, bits: u64) -> Option<usize> {
        lanes(mask).find(|&lane| self.bits[lane] & bits != 0)
    }
}

/// The registers of a frame that have undefined bits.
#[derive(Default)]
pub(crate) struct Taints {
    registers: Vec<Reg>,
    /// For each, the lanes that have any, and which.
    taints: Vec<(u32, Taint)>,
}

impl Taints {
    pub fn clear(&mut self) {
        self.registers.clear();
        self.taints.clear();
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.registers.is_empty()
    }

    /// The undefined bits of `reg`, if a lane of `mask` has any.
    pub(super) fn get(&self, reg: Reg, mask: u32) -> Option<&Taint> {
        let (lanes, taint) = &self.taints[self.registers.iter().position(|&other| other == reg)?];
        (lanes & mask != 0).then_some(taint)
    }

    /// Gives the first of an op's `results` these undefined bits, and the others none.
    pub(super) fn set_results(&mut self, results: &[Reg], mask: u32, first: Option<&Taint>) {
        for (index, &reg) in results.iter().enumerate() {
            self.set(reg, mask, first.filter(|_| index == 0));
        }
    }

    /// Sets the undefined bits of the lanes of `mask`, which `None` makes none.
    pub(super) fn set(&mut self, reg: Reg, mask: u32, new: Option<&Taint>) {
        let index = match (self.registers.iter().position(|&other| other == reg), new) {
            (Some(index), _) => index,
            (None, None) => return,
            (None, Some(new)) => {
                self.registers.push(reg);
                self.taints.push((0, Taint { bits: [0; 32], origin: new.origin }));
                self.taints.len() - 1
            }
        };
        let whole = match reg.class() {
            Class::Pred => 1,
            Class::Word => u32::MAX.into(),
            Class::Long => u64::MAX,
        };
        let (tainted, taint) = &mut self.taints[index];
        *tainted &= !mask;
        for lane in lanes(mask) {
            taint.bits[lane] = new.map_or(0, |new| new.bits[lane] & whole);
            *tainted |= u32::from(taint.bits[lane] != 0) << lane;
        }
        taint.origin = new.filter(|_| *tainted & mask != 0).map_or(taint.origin, |new| new.origin);
        if *tainted == 0 {
            self.registers.swap_remove(index);
            self.taints.swap_remove(index);
        }
    }
}

impl Cx<'_> {
    #[inline]
    pub(super) fn taints(&mut self) -> &mut Taints {
        &mut self.warp.stack.frames[self.frame as usize].taints
    }
}

/// Stands for the operand, or the result, of a warp operation.
pub(super) fn exchanged() -> Reg {
    Reg::new(0, Class::Long, false)
}

/// For each operand whose undefined bits matter: its lane, their origin, and what they decide.
pub(super) fn undefined_uses(
    taints: &Taints,
    info: &OpInfo,
    args: &[Reg],
    mask: u32,
) -> Vec<(usize, Origin, &'static str)> {
    let mut found = Vec::new();
    let sources = if taints.is_empty() { &[] } else { &args[info.written..] };
    let last = sources.len().saturating_sub(1);
    for (index, &reg) in sources.iter().enumerate() {
        let what = match info.role {
            Role::Transfer(_) if index == last => "an address",
            // The word around an atomic byte has its neighbours' bits.
            Role::Transfer(transfer) if transfer.access.is_atomic && info.name != "cas" => {
                "an atomic's operand"
            }
            Role::Transfer(_) | Role::Matrix | Role::Wgmma => continue,
            Role::AsyncStore if index < 2 => "an address",
            Role::Discard => "an address",
            Role::AsyncStore if info.order.scope == Scope::None => continue,
            Role::AsyncStore => "an atomic's operand",
            Role::WarpInput if index == 1 => continue,
            Role::Call if info.is_primary => "a call",
            Role::Call => continue,
            _ => "an operand of a barrier, a copy or a warp operation",
        };
        let bits = if reg.class() == Class::Word { info.operand_bits } else { u64::MAX };
        let bits = if what == "an address" { u64::MAX } else { bits };
        if let Some(taint) = taints.get(reg, mask)
            && let Some(lane) = taint.lane(mask, bits)
        {
            found.push((lane, taint.origin, what));
        }
    }
    found
}

/// Runs a pure op, and works out the undefined bits of its results.
#[inline]
pub(super) fn compute(
    cx: &mut Cx<'_>,
    (inner, info, propagation): (&dyn Action, &OpInfo, Propagation),
    args: &[Reg],
    mask: u32,
) -> Step {
    let taints = &cx.frame().taints;
    if taints.is_empty() {
        return inner.run(cx, args, mask);
    }
    let (targets, sources) = args.split_at(info.written);
    let tainted = sources.iter().filter_map(|&reg| Some((reg, taints.get(reg, mask)?.clone())));
    let tainted: Vec<_> = tainted.collect();
    let Some((_, first)) = tainted.first() else {
        targets.iter().for_each(|&reg| cx.taints().set(reg, mask, None));
        return inner.run(cx, args, mask);
    };
    let mut result = Taint { bits: [0; 32], origin: first.origin };
    result.origin.is_computed = propagation != Propagation::Exactly
        || tainted
            .iter()
            .any(|(reg, taint)| taint.origin.is_computed || reg.class() == Class::Pred);
    if let (Propagation::Exactly, &[target]) = (propagation, targets) {
        result.bits = differences(cx, inner, args, &tainted, mask)?;
        cx.taints().set(target, mask, Some(&result));
    } else {
        for lane in lanes(mask) {
            let bits = tainted.iter().fold(0, |bits, (reg, taint)| {
                bits | taint.bits[lane]
                    & if reg.class() == Class::Word { info.operand_bits } else { !0 }
            });
            result.bits[lane] = match propagation {
                Propagation::Upward if targets[0].class() != Class::Pred => {
                    bits | bits.wrapping_neg()
                }
                _ => u64::from(bits != 0).wrapping_neg(),
            };
        }
        targets.iter().for_each(|&reg| cx.taints().set(reg, mask, Some(&result)));
    }
    inner.run(cx, args, mask)
}

/// The bits of an op's result that depend on its undefined operands. Running the op on trial values
/// is exact for masks, shifts and selects, and needs no rule for each.
fn differences(
    cx: &mut Cx<'_>,
    inner: &dyn Action,
    args: &[Reg],
    tainted: &[(Reg, Taint)],
    mask: u32,
) -> crate::error::Result<Lanes<u64>> {
    let read = |cx: &Cx<'_>, reg| {
        let mut values = [0; 32];
        cx.read(reg, &mut values);
        values
    };
    let target = read(cx, args[0]);
    let saved = tainted.iter().map(|(reg, _)| read(cx, *reg));
    let saved: Vec<_> = saved.collect();
    let (mut ever, mut always) = ([0; 32], [u64::MAX; 32]);
    // All clear and all set; and where there are several, the first against the others.
    for [first, others] in [[0, 0], [!0, !0], [0, !0], [!0, 0]].into_iter().take(2 * tainted.len())
    {
        for (index, ((reg, taint), values)) in tainted.iter().zip(&saved).enumerate() {
            let fill = if index == 0 { first } else { others };
            let tried = |lane: usize| values[lane] & !taint.bits[lane] | fill & taint.bits[lane];
            cx.write(*reg, mask, &std::array::from_fn(tried));
        }
        inner.run(cx, args, mask)?;
        for (lane, value) in read(cx, args[0]).into_iter().enumerate() {
            (ever[lane], always[lane]) = (ever[lane] | value, always[lane] & value);
        }
        cx.write(args[0], mask, &target);
    }
    tainted.iter().zip(&saved).for_each(|((reg, _), values)| cx.write(*reg, mask, values));
    Ok(std::array::from_fn(|lane| ever[lane] ^ always[lane]))
}
