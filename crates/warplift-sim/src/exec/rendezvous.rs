//! Warp operations that wait for the lanes of a mask.
//!
//! Lanes leave their operands and wait; the last to come computes every result. They need not be at
//! the same instruction, only at ones with the same modifiers and mask.

use std::hash::{Hash, Hasher};

use super::{Cx, Event, Flow, Lanes, Reg, Step, lanes};
use crate::error::error;

/// A warp operation and its modifiers.
#[derive(Clone, Copy)]
pub(crate) struct Collective {
    pub name: &'static str,
    /// Distinguishes forms of one instruction that must not complete each other.
    pub form: u32,
    /// Fills in the results of the given lanes.
    pub complete: fn(&mut Exchange, u32),
}

/// Each lane's operands and results.
#[derive(Default, Hash)]
pub(crate) struct Exchange {
    pub operands: [Lanes<u64>; 3],
    pub values: Lanes<u64>,
    pub flags: Lanes<bool>,
    /// Each lane's source in its last shuffle, and the lanes whose source was inactive.
    pub sources: Lanes<u8>,
    pub missing: u32,
}

struct Pending {
    collective: Collective,
    members: u32,
    arrived: u32,
}

impl Hash for Pending {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.members, self.arrived).hash(hasher);
    }
}

#[derive(Default, Hash)]
pub(crate) struct Rendezvous {
    pending_ops: Vec<Pending>,
    exchange: Option<Box<Exchange>>,
}

impl Rendezvous {
    pub fn exchange(&mut self) -> &mut Exchange {
        self.exchange.get_or_insert_default()
    }

    /// The operation that `lane` waits at, and its mask.
    pub fn awaited(&self, lane: usize) -> Option<(&'static str, u32)> {
        let pending = self.pending_ops.iter().find(|pending| pending.arrived >> lane & 1 != 0)?;
        Some((pending.collective.name, pending.members))
    }
}

impl Cx<'_> {
    /// Brings `mask` to a warp operation, each lane with its own mask in `members`.
    pub fn join_collective(
        &mut self,
        collective: Collective,
        mask: u32,
        members: Reg,
        operands: &[Reg],
    ) -> Step {
        for (index, &reg) in operands.iter().enumerate() {
            let mut values = [0; 32];
            self.read(reg, &mut values);
            let kept = &mut self.warp.rendezvous.exchange().operands[index];
            match mask == self.warp.live {
                true => *kept = values,
                false => lanes(mask).for_each(|lane| kept[lane] = values[lane]),
            }
        }
        let before = self.warp.blocked;
        self.warp.blocked |= mask;
        let mut left = mask;
        while left != 0 {
            let (arrived, members) = self.first_group(members, left);
            let (members, name) = (members as u32, collective.name);
            if let Some(lane) = lanes(arrived & !members).next() {
                let error = error!(
                    InvalidWarpMask,
                    "lane {lane} executes `{name}`, but is not in its mask {members:#010x}"
                );
                return Err(error.in_lane(lane));
            }
            let pending_ops = &mut self.warp.rendezvous.pending_ops;
            let key = |m: &Pending| (m.members, m.collective.form, m.collective.name);
            match pending_ops.iter_mut().find(|m| key(m) == (members, collective.form, name)) {
                Some(pending) => pending.arrived |= arrived,
                None => pending_ops.push(Pending { collective, members, arrived }),
            }
            left &= !arrived;
        }
        self.complete_collectives();
        Ok(if self.warp.blocked == before { Flow::Next } else { Flow::Pause })
    }

    pub(super) fn complete_collectives(&mut self) {
        let warp = &mut *self.warp;
        let complete = |pending: &Pending| pending.members & warp.live == pending.arrived;
        while let Some(index) = warp.rendezvous.pending_ops.iter().position(complete) {
            let Pending { collective, arrived, .. } =
                warp.rendezvous.pending_ops.swap_remove(index);
            (collective.complete)(warp.rendezvous.exchange(), arrived);
            warp.blocked &= !arrived;
            if let Some(events) = &mut self.cache.events {
                events.push(Event::CollectiveDone(collective, arrived));
            }
        }
    }
}
