//! The `mbarrier` instructions. A test never blocks, so a thread spins on it, and yields to others.

use super::transfer::take_space;
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{Class, Cx, Flow, Mbarrier, action, lanes};
use crate::syntax::Ty;

#[derive(Clone, Copy)]
enum Operation {
    Init,
    Invalidate,
    /// Adds the operand, times this sign, to the bytes in flight.
    Expect(i64),
    Arrive {
        drops: bool,
        expects: bool,
        may_complete: bool,
    },
    Test {
        by_parity: bool,
    },
}

use Operation::*;

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    d.ty(&[Ty::B64])?;
    if d.flag("pending_count") {
        let rule = super::rule::each(|[token, ..]| {
            Mbarrier::from_bits(token).map_or(0, |barrier| barrier.pending as u64)
        });
        return d.compute(rule, Ty::B32, &[Ty::B64]);
    }
    // One host thread runs a whole cluster, which satisfies every order and scope.
    d.one_of(&["relaxed", "acquire", "release"]);
    d.one_of(&["cta", "cluster"]);
    let names = ["init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"];
    let operation = match d.one_of(&names) {
        Some("init") => Init,
        Some("inval") => Invalidate,
        Some(name @ ("arrive" | "arrive_drop")) => Arrive {
            drops: name == "arrive_drop",
            expects: d.flag("expect_tx"),
            may_complete: !d.flag("noComplete"),
        },
        Some(_) => Test { by_parity: d.flag("parity") },
        None => Expect(d.choice(&[("expect_tx", 1), ("complete_tx", -1)]).ok_or_else(bad_form)?),
    };
    let (target, address, operand) = match (operation, d.operands) {
        (Invalidate, [address]) => (None, address, None),
        (Init | Expect(_), [address, count]) => (None, address, Some(count)),
        (Arrive { expects: false, .. }, [token, address]) => {
            (Some(d.target(token, Ty::B64)?), address, None)
        }
        (Arrive { .. }, [token, address, count]) => {
            (Some(d.target(token, Ty::B64)?), address, Some(count))
        }
        // A further operand is how long the thread may be suspended.
        (Test { .. }, [done, address, phase] | [done, address, phase, _]) => {
            (Some(d.target(done, Ty::Pred)?), address, Some(phase))
        }
        _ => return Err(bad_form()),
    };
    let operand = match (operand, operation) {
        (Some(token), Test { by_parity: false }) => d.source(token, Ty::B64)?,
        (Some(count), _) => d.source(count, Ty::U32)?,
        (None, _) => d.constant(Class::Word, 1),
    };
    let space = take_space(d);
    let (base, access) = d.access(address, space, 8, true)?;
    let may_be_remote = matches!(operation, Arrive { .. } | Expect(_));
    let run = action(move |cx, args, mask| {
        let (targets, sources) = args.split_at(args.len() - 2);
        let mut results = [0; 32];
        let mut awaited = Vec::new();
        for lane in lanes(mask) {
            let pointer = cx.locate_shared(&access, sources[0], lane, may_be_remote)?.cast();
            // SAFETY: `locate_shared` checked it.
            let result = unsafe { operation.apply(pointer, cx.get(sources[1], lane)) };
            results[lane] = result.map_err(|error| error.in_lane(lane))?;
            if matches!(operation, Test { .. }) && results[lane] == 0 && !awaited.contains(&pointer)
            {
                awaited.push(pointer);
            }
        }
        targets.iter().for_each(|&target| cx.write(target, mask, &results));
        make_progress(cx, &awaited).map(|()| Flow::Next)
    });
    d.effect(run, target.as_slice(), &[base, operand])
}

/// Completes the asynchronous work that the `awaited` barriers wait for.
fn make_progress(cx: &mut Cx<'_>, awaited: &[*mut u64]) -> Result<()> {
    if !awaited.is_empty() {
        cx.poll();
        cx.complete_loads(|barrier| awaited.contains(&barrier))?;
    }
    awaited.iter().try_for_each(|&barrier| cx.block.copies.complete_until_arrival(barrier))
}

impl Operation {
    /// # Safety
    /// As for [`Mbarrier::update`].
    unsafe fn apply(self, pointer: *mut u64, operand: u64) -> Result<u64> {
        let count = operand as i64;
        // SAFETY: the caller's promise.
        let current = || Mbarrier::from_bits(unsafe { *pointer });
        // SAFETY: the caller's promise.
        let replace = |bits| unsafe { pointer.replace(bits) };
        match self {
            Init if count == 0 => bail!(BarrierMisuse, "an mbarrier can't expect 0 arrivals"),
            Init => {
                let fresh = Mbarrier { phase: false, expected: count, pending: count, bytes: 0 };
                fresh.to_bits().map(replace)
            }
            Invalidate => current().map(|_| replace(0)),
            // SAFETY: the caller's promise.
            Expect(sign) => unsafe {
                Mbarrier::update(pointer, |barrier| barrier.bytes += sign * count)
            },
            Arrive { drops, expects, may_complete } => {
                let (arrivals, bytes) = if expects { (1, count) } else { (count, 0) };
                let mut barrier = current()?;
                barrier.bytes += bytes;
                barrier.pending -= arrivals;
                barrier.expected -= if drops { arrivals } else { 0 };
                if !may_complete && (barrier.pending, barrier.bytes) == (0, 0) {
                    bail!(BarrierMisuse, "a `.noComplete` arrival completed its mbarrier's phase");
                }
                barrier.to_bits().map(replace)
            }
            Test { by_parity: true } => Ok((current()?.phase != (operand & 1 != 0)).into()),
            Test { .. } => Ok((current()?.phase != Mbarrier::from_bits(operand)?.phase).into()),
        }
    }
}
