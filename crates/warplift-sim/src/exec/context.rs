//! The loop that runs one warp for a time slice, and the context that its ops are given.

use std::iter::zip;

use super::access::Cache;
use super::block::BlockState;
use super::cluster::ClusterState;
use super::launch::Launch;
use super::observe::tracking;
use super::warp::{Warp, WarpSplit};
use super::{Class, Flow, Lanes, Reg, Slot, lanes, mask_of};
use crate::Error;
use crate::error::Result;

/// How many backward branches make a time slice.
pub(super) const SLICE: i32 = 4096;
/// What a poll costs of a slice, so that a spinning warp soon yields.
const POLL: i32 = SLICE / 16;
/// A long loop that never polls still yields to the rest of its warp once in this many slices.
const FAIR_SLICES: u32 = 256;

/// A running warp, with its block, cluster and launch.
pub(crate) struct Cx<'a> {
    /// The running frame's registers, and its function's constants.
    banks: [*mut Slot; 2],
    pub frame: u32,
    pub pc: u32,
    pub(super) budget: i32,
    polled: bool,
    pub warp: &'a mut Warp,
    pub block: &'a mut BlockState,
    pub(super) cluster: &'a mut ClusterState,
    pub launch: &'a Launch,
    pub(super) cache: &'a mut Cache,
}

impl<'a> Cx<'a> {
    pub(super) fn new(
        warp: &'a mut Warp,
        block: &'a mut BlockState,
        cluster: &'a mut ClusterState,
        launch: &'a Launch,
        cache: &'a mut Cache,
    ) -> Self {
        let banks = [std::ptr::null_mut(); 2];
        Self {
            banks,
            frame: 0,
            pc: 0,
            budget: SLICE,
            polled: false,
            warp,
            block,
            cluster,
            launch,
            cache,
        }
    }

    /// Runs the warp until all its lanes wait, exit or have used up their slice.
    pub(super) fn run_slice(&mut self, fair: bool) -> Result<()> {
        self.wake();
        self.sync_cluster_phase();
        if fair {
            self.settle_bulk_copies()?;
        }
        let mut yielded = 0;
        while let Some((split, stop)) = self.warp.pick(yielded) {
            self.block.activity.ran = true;
            let looping = self.run_split(split, stop)?;
            // Only recursion can overrun the budget this far with no backward branch.
            if looping == 0 && self.budget > -16 * SLICE {
                continue;
            }
            self.warp.long_slices = self.warp.long_slices.wrapping_add(1);
            // Lanes that yield let the others run ahead, and so may never reconverge with them.
            let yields = self.polled || fair || self.warp.long_slices.is_multiple_of(FAIR_SLICES);
            if looping == 0 || !yields {
                break;
            }
            yielded |= looping;
            self.block.activity.work += SLICE as u64;
            (self.budget, self.polled) = (SLICE, false);
        }
        self.block.activity.work += u64::from(SLICE.abs_diff(self.budget));
        Ok(())
    }

    /// Runs a split until it reaches op `stop` or must wait. If its budget ran out in a loop, gives
    /// the lanes that were looping.
    fn run_split(&mut self, split: WarpSplit, mut stop: u32) -> Result<u32> {
        let WarpSplit { mut lanes, frame, mut pc } = split;
        let running = &mut self.warp.stack.frames[frame as usize];
        let code = self.launch.kernel.program.code(running.function)?;
        self.banks = [running.registers.as_mut_ptr(), code.constants.as_ptr().cast_mut()];
        self.frame = frame;
        let mut looping = 0;
        let is_tracking = self.block.tracker.is_some();
        while pc < stop {
            let op = &code.ops[pc as usize];
            self.pc = pc;
            pc += 1;
            let mut mask = lanes;
            if let Some(guard) = op.guard {
                if is_tracking {
                    tracking::guard(self, guard.reg, lanes)
                        .map_err(|error| self.with_place(error, lanes))?;
                }
                mask &= self.predicate(guard.reg) ^ u32::from(guard.negated).wrapping_neg();
                if mask == 0 {
                    continue;
                }
            }
            if let Some(action) = &op.action {
                let step = match is_tracking {
                    true => tracking::run(self, &**action, &op.args, mask),
                    false => action.run(self, &op.args, mask),
                };
                match step {
                    Ok(Flow::Next) => continue,
                    Ok(Flow::Pause) => {}
                    Ok(Flow::Moved) => lanes &= !mask,
                    Err(_) if !is_tracking && self.block.tracker.is_some() => pc -= 1,
                    Err(error) => return Err(self.with_place(error, mask)),
                }
                break;
            }
            let backward = op.target < pc;
            if mask == lanes {
                pc = op.target;
            } else {
                let taken = WarpSplit { lanes: mask, frame, pc: op.target };
                let fallen = WarpSplit { lanes: lanes & !mask, frame, pc };
                let (first, later) = if backward { (taken, fallen) } else { (fallen, taken) };
                self.warp.park(later);
                (lanes, pc, stop) = (first.lanes, first.pc, stop.min(later.pc));
            }
            if backward {
                self.budget -= 1;
                if self.budget < 0 {
                    looping = lanes;
                    break;
                }
            }
        }
        self.warp.park(WarpSplit { lanes, frame, pc });
        Ok(looping)
    }

    /// Says that the running op caused `error`, in the first lane of `mask` if it names none.
    #[cold]
    fn with_place(&self, error: Error, mask: u32) -> Error {
        let lane = error.lane().unwrap_or(mask.trailing_zeros() as usize);
        error.at(self.launch.place(self.block, self.warp, lane, self.frame, self.pc))
    }

    /// Ends the threads of `mask`. They count as arrived wherever others wait for them.
    pub fn exit(&mut self, mask: u32) -> Result<()> {
        self.require_waited(mask)?;
        self.warp.live &= !mask;
        self.complete_collectives();
        self.exit_cluster(mask);
        self.exit_barriers()?;
        if self.block.barriers.live_warps == 0 { self.retire_stores() } else { Ok(()) }
    }

    pub fn properties(&self) -> &crate::Properties {
        self.launch.kernel.program.device.properties()
    }

    /// Notes that the running lanes may be waiting for another thread.
    pub fn poll(&mut self) {
        self.budget = self.budget.saturating_sub(POLL);
        (self.polled, self.block.activity.polled) = (true, true);
    }

    /// Where `reg` lies. It holds a `u32` mask, `Lanes<u32>` or `Lanes<u64>`, by its class.
    #[inline(always)]
    pub fn slot(&self, reg: Reg) -> *mut Slot {
        self.banks[usize::from(reg.is_constant())].wrapping_add(reg.index())
    }

    #[inline(always)]
    pub fn predicate(&self, reg: Reg) -> u32 {
        // SAFETY: the decoder put every register of the running function within its bank.
        unsafe { (*self.slot(reg)).0[0] }
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, reg: Reg, mask: u32, bits: u32) {
        // SAFETY: as in `predicate`; and no op writes a constant.
        unsafe { (*self.slot(reg)).0[0] = self.predicate(reg) & !mask | bits & mask }
    }

    /// One lane of a register of any class.
    #[inline]
    pub fn get(&self, reg: Reg, lane: usize) -> u64 {
        // SAFETY: as in `predicate`; and a long register has two slots.
        unsafe {
            match reg.class() {
                Class::Pred => u64::from(self.predicate(reg) >> lane & 1),
                Class::Word => (*self.slot(reg)).0[lane].into(),
                Class::Long => (*self.slot(reg).cast::<Lanes<u64>>())[lane],
            }
        }
    }

    #[inline]
    pub fn set(&mut self, reg: Reg, lane: usize, value: u64) {
        // SAFETY: as in `get` and `set_predicate`.
        unsafe {
            match reg.class() {
                Class::Pred => self.set_predicate(reg, 1 << lane, (value as u32) << lane),
                Class::Word => (*self.slot(reg)).0[lane] = value as u32,
                Class::Long => (*self.slot(reg).cast::<Lanes<u64>>())[lane] = value,
            }
        }
    }

    /// Every lane of a register of any class.
    pub fn read(&self, reg: Reg, values: &mut Lanes<u64>) {
        // SAFETY: as in `get`.
        unsafe {
            match reg.class() {
                Class::Pred => (0..32).for_each(|lane| values[lane] = self.get(reg, lane)),
                Class::Word => {
                    zip(values, &(*self.slot(reg)).0).for_each(|(to, &from)| *to = from.into())
                }
                Class::Long => *values = *self.slot(reg).cast(),
            }
        }
    }

    /// Sets the lanes of `mask` in a register of any class.
    pub fn write(&mut self, reg: Reg, mask: u32, values: &Lanes<u64>) {
        // SAFETY: as in `set`.
        unsafe {
            match reg.class() {
                Class::Word if mask == self.warp.live => {
                    zip(&mut (*self.slot(reg)).0, values).for_each(|(to, &from)| *to = from as u32)
                }
                Class::Long if mask == self.warp.live => *self.slot(reg).cast() = *values,
                _ => lanes(mask).for_each(|lane| self.set(reg, lane, values[lane])),
            }
        }
    }

    /// Gives every lane of `mask` the same value.
    pub fn broadcast(&mut self, reg: Reg, mask: u32, value: u64) {
        self.write(reg, mask, &[value; 32]);
    }

    /// The value that all of `mask` hold in `reg`, if they agree.
    pub fn uniform(&self, reg: Reg, mask: u32) -> Option<u64> {
        let value = self.get(reg, mask.trailing_zeros() as usize);
        (reg.is_constant() || lanes(mask).all(|lane| self.get(reg, lane) == value)).then_some(value)
    }

    /// The lanes of `mask` that agree in `reg` with the lowest of them, and their value.
    pub fn first_group(&self, reg: Reg, mask: u32) -> (u32, u64) {
        let value = self.get(reg, mask.trailing_zeros() as usize);
        if reg.is_constant() {
            return (mask, value);
        }
        (mask_of(lanes(mask).filter(|&lane| self.get(reg, lane) == value)), value)
    }
}
