//! Packs virtual registers into few slots, so that resident warps fit in the cache.
//!
//! Each register gets one live range, and shares a slot with those that it does not overlap. Writes
//! are masked and a slot keeps its class, so divergent lanes can't clobber each other.

use crate::exec::{Class, Kind, Op, Reg};

#[derive(Clone, Copy)]
struct Range {
    first: usize,
    last: usize,
    /// Written at `first` on every path to its other ops, so no loop carries its value.
    is_local: bool,
}

/// Rewrites the registers of `ops`. Gives the frame's slots, and how many affect control flow.
pub(super) fn pack(ops: &mut [Op], registers: &[(Class, bool)], is_kernel: bool) -> (usize, usize) {
    let loops = outermost_loops(ops);
    let ranges = ranges(ops, registers, &loops);
    // Any value in a callee may control its caller's loop.
    let affects_control =
        if is_kernel { control(ops, registers.len(), &loops) } else { vec![true; registers.len()] };

    let mut events = Vec::new();
    for (index, range) in ranges.iter().enumerate() {
        events.extend(range.iter().flat_map(|r| [(r.first, false, index), (r.last, true, index)]));
    }
    events.sort_unstable();
    let (mut slots, mut size, mut control_size) = (vec![0; registers.len()], 0, 0);
    for control in [true, false] {
        let mut free: [Vec<usize>; 3] = Default::default();
        for &(_, ends, index) in events.iter().filter(|event| affects_control[event.2] == control) {
            let class = registers[index].0;
            if ends {
                free[class as usize].push(slots[index]);
            } else {
                slots[index] = free[class as usize].pop().unwrap_or(size);
                size = size.max(slots[index] + class.slots());
            }
        }
        control_size = if control { size } else { control_size };
    }
    for op in ops {
        let guard = op.guard.as_mut().map(|guard| &mut guard.reg);
        for reg in op.args.iter_mut().chain(guard).filter(|reg| !reg.is_constant()) {
            *reg = Reg::new(slots[reg.index()], reg.class(), false);
        }
    }
    (size, control_size)
}

/// For each op, the first and last op of the outermost loop that it lies in.
fn outermost_loops(ops: &[Op]) -> Vec<Option<(usize, usize)>> {
    let mut merged: Vec<(usize, usize)> = Vec::new();
    for (end, op) in ops.iter().enumerate() {
        let mut start = op.target as usize;
        if op.action.is_none() && start <= end {
            while let Some((earlier, _)) = merged.pop_if(|(_, last)| *last >= start) {
                start = start.min(earlier);
            }
            merged.push((start, end));
        }
    }
    let mut loops = vec![None; ops.len()];
    merged.into_iter().for_each(|(start, end)| loops[start..=end].fill(Some((start, end))));
    loops
}

fn ranges(
    ops: &[Op],
    registers: &[(Class, bool)],
    loops: &[Option<(usize, usize)>],
) -> Vec<Option<Range>> {
    let mut is_target = vec![false; ops.len()];
    ops.iter().filter(|op| op.action.is_none()).for_each(|op| is_target[op.target as usize] = true);
    let mut ranges: Vec<Option<Range>> = vec![None; registers.len()];
    let mut last_target = 0;
    for (at, op) in ops.iter().enumerate() {
        last_target = if is_target[at] { at } else { last_target };
        let writes = op.writes().iter().map(|&reg| (reg, op.guard.is_none()));
        for (reg, overwrites) in op.reads().map(|reg| (reg, false)).chain(writes) {
            let is_local = overwrites || registers[reg.index()].1;
            let range = ranges[reg.index()].get_or_insert(Range { first: at, last: at, is_local });
            range.last = at;
            range.is_local &= range.first >= last_target;
        }
    }
    for range in ranges.iter_mut().flatten().filter(|range| !range.is_local) {
        range.first = loops[range.first].map_or(range.first, |(start, _)| start);
        range.last = loops[range.last].map_or(range.last, |(_, end)| end);
    }
    ranges
}

/// Which registers can affect a loop's branches or side effects. A spin loop's iteration counter
/// can't, so deadlock detection ignores it when it looks for a repeated state.
fn control(ops: &[Op], count: usize, loops: &[Option<(usize, usize)>]) -> Vec<bool> {
    let (mut writers, mut pending) = (Vec::new(), Vec::new());
    for (at, op) in ops.iter().enumerate().filter(|&(at, _)| loops[at].is_some()) {
        match op.kind {
            Kind::Pure => writers.extend(op.writes().iter().map(|reg| (reg.index(), at))),
            _ => pending.extend(op.reads()),
        }
    }
    writers.sort_unstable();
    let mut affects_control = vec![false; count];
    while let Some(index) = pending.pop().map(Reg::index) {
        if !std::mem::replace(&mut affects_control[index], true) {
            let from = &writers[writers.partition_point(|&(reg, _)| reg < index)..];
            let own = from.iter().take_while(|&&(reg, _)| reg == index);
            pending.extend(own.flat_map(|&(_, at)| ops[at].reads()));
        }
    }
    affects_control
}
