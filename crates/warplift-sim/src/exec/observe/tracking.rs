//! Makes the use of an undefined value an error, in a launch with no sanitizer.
//!
//! A block runs at full speed until it reads unwritten shared memory, or shuffles from an inactive
//! lane. The optimiser makes such reads too, so that is no error yet. The op runs again with taint
//! tracking, as under the sanitizer, and the block fails only if the bits decide something.

use super::Map;
use super::op_info::{OpInfo, Role, Transfer};
use super::undefined::{self, Cause, Origin, Taint, Taints, exchanged};
use crate::error::{Result, error};
use crate::exec::access::classify;
use crate::exec::{Action, Cx, Pointers, RANK_STRIDE, Reg, Step, lanes};
use crate::isa::{read_element, write_element};
use crate::syntax::Space;
use crate::{Error, memory};

/// What a block keeps while it tracks undefined bits.
#[derive(Default)]
pub(crate) struct TaintTracker {
    /// By warp, the undefined bits of the value that a warp operation was given.
    offers: Map<u32, Taints>,
    /// Where the bits that were last stored came from.
    stored: Option<Origin>,
    /// By line, an address at which a load found undefined bits in shared memory.
    addresses: Map<u32, u64>,
}

impl Cx<'_> {
    /// Turns tracking on, unless it is on already or disabled. The error makes the op run again, so
    /// the op must have changed nothing yet, and must pass the error on.
    pub fn start_tracking(&mut self) -> Result<()> {
        if !self.launch.checks_uses || self.block.tracker.is_some() {
            return Ok(());
        }
        self.block.tracker = Some(Box::default());
        self.block.has_unwritten = true;
        Err(error!(UndefinedValue, "an undefined value was read"))
    }

    fn tracker(&mut self) -> &mut TaintTracker {
        self.block.tracker.get_or_insert_default()
    }

    /// The error for undefined bits that decide `what`.
    fn misuse(&mut self, lane: usize, origin: Origin, what: &str) -> Error {
        let address =
            self.tracker().addresses.get(&origin.line).map(|address| address % RANK_STRIDE);
        let arrays = self.launch.shared_arrays();
        let array = arrays.iter().rfind(|array| {
            address
                .is_some_and(|address| (array.start..array.start + array.size).contains(&address))
        });
        let value = match (origin.cause, array.and_then(|array| array.name)) {
            (Cause::Shuffle, _) => "a value from a lane that took no part in a shuffle".to_owned(),
            (_, Some(name)) => {
                format!("a cell of the shared array `{name}` that no thread has written")
            }
            (_, None) => "shared memory that no thread has written".to_owned(),
        };
        let mut read = self.launch.place(self.block, self.warp, lane, self.frame, self.pc);
        read.line = origin.line;
        let words = format!("; it was read on PTX line {}", origin.line);
        error!(UndefinedValue, "{value} decides {what}")
            .in_lane(lane)
            .involving(&words, vec![("read".into(), read)])
    }
}

/// Fails if a cell that nothing wrote decides which of `lanes` take an op.
///
/// A value from an inactive lane may, as the device library makes it 0. In a sum towards lane 0,
/// the upper lanes branch on it to check for overflow, and then drop it.
pub(in crate::exec) fn guard(cx: &mut Cx<'_>, reg: Reg, lanes: u32) -> Result<()> {
    let taint =
        cx.frame().taints.get(reg, lanes).filter(|taint| taint.origin.cause != Cause::Shuffle);
    match taint.and_then(|taint| Some((taint.lane(lanes, 1)?, taint.origin))) {
        Some((lane, origin)) => Err(cx.misuse(lane, origin, "a branch")),
        None => Ok(()),
    }
}

/// Runs an op's action, and propagates undefined bits through it.
pub(in crate::exec) fn run(cx: &mut Cx<'_>, action: &dyn Action, args: &[Reg], mask: u32) -> Step {
    let info = &cx.launch.kernel.program.infos(cx.frame().function)?[cx.pc as usize];
    if let Role::Compute(propagation) = info.role {
        return undefined::compute(cx, (action, info, propagation), args, mask);
    }
    if let Some((lane, origin, what)) =
        undefined::undefined_uses(&cx.frame().taints, info, args, mask).first()
    {
        return Err(cx.misuse(*lane, *origin, what));
    }
    cx.warp.stack.keep_undefined_bits();
    if let Role::Transfer(transfer) = &info.role {
        return self::transfer(cx, (action, info, transfer), args, mask);
    }
    let result = match info.role {
        Role::WarpInput => {
            let (taint, warp) = (cx.frame().taints.get(args[1], mask).cloned(), cx.warp.index);
            cx.tracker().offers.entry(warp).or_default().set(exchanged(), mask, taint.as_ref());
            None
        }
        Role::WarpOutput if info.name == "shfl" => Some(shuffled(cx, info.line, mask)),
        _ => None,
    };
    cx.taints().set_results(&args[..info.written], mask, result.as_ref());
    action.run(cx, args, mask)
}

/// The undefined bits of a shuffle's result.
fn shuffled(cx: &mut Cx<'_>, line: u32, mask: u32) -> Taint {
    let exchange = cx.warp.rendezvous.exchange();
    let (sources, missing, warp) = (exchange.sources, exchange.missing & mask, cx.warp.index);
    let offer = cx.tracker().offers.get(&warp).and_then(|offers| offers.get(exchanged(), u32::MAX));
    let bits = |lane: usize| match missing >> lane & 1 {
        0 => offer.map_or(0, |offer| offer.bits[usize::from(sources[lane])]),
        _ => u64::MAX,
    };
    let own = Origin { line, cause: Cause::Shuffle, is_computed: false };
    Taint { bits: std::array::from_fn(bits), origin: offer.map_or(own, |offer| offer.origin) }
}

/// Runs a load, a store or an atomic, and moves undefined bits between its registers and memory.
fn transfer(
    cx: &mut Cx<'_>,
    (action, info, transfer): (&dyn Action, &OpInfo, &Transfer),
    args: &[Reg],
    mask: u32,
) -> Step {
    let &Transfer { access, width, is_piece, .. } = transfer;
    let mut pointers = Pointers::default();
    let base = args[args.len() - 1];
    let whole = u64::MAX >> (64 - 8 * width);
    cx.resolve(&access, base, mask, &mut pointers)?;
    // Each lane's address, its space, and its undefined bits if that space has any.
    let mut places = [(0, Space::Param, std::ptr::null_mut::<u8>()); 32];
    for lane in lanes(mask) {
        let address = cx.address(&access, base, lane);
        let (space, start) = classify(access.space, address);
        let bits = match space {
            Space::Shared => cx.shared_bits(pointers.get(lane)),
            Space::Local => {
                cx.warp.stack.undefined(lane)[(address - start) as usize..].as_mut_ptr()
            }
            _ => std::ptr::null_mut(),
        };
        places[lane] = (address, space, bits);
    }
    let flow = action.run(cx, args, mask)?;
    let tracked = || lanes(mask).filter(|&lane| !places[lane].2.is_null());
    for (index, &reg) in args[..(access.size / width) as usize].iter().enumerate() {
        let bits = |lane: usize| places[lane].2.wrapping_add(index * width as usize);
        // SAFETY: the access was checked, and a shadow copy has its memory's size and alignment.
        let write = |lane, undefined| unsafe { write_element(bits(lane), width as u32, undefined) };
        if access.writes && !access.is_atomic {
            let Some(taint) = cx.frame().taints.get(reg, mask).cloned() else {
                tracked().for_each(|lane| write(lane, 0));
                continue;
            };
            tracked().for_each(|lane| write(lane, taint.bits[lane]));
            cx.tracker().stored = Some(taint.origin);
            // Bytes that were only copied may be padding, which is whole bytes and never comes first.
            let counts = |bits: u64| {
                let bytes = (bits & whole).to_le_bytes();
                taint.origin.is_computed && bits & whole != 0
                    || bytes.iter().any(|byte| !matches!(byte, 0 | 0xff))
                    || bytes[0] != 0 && !is_piece
            };
            let is_output =
                |&lane: &usize| places[lane].1 == Space::Global && counts(taint.bits[lane]);
            for lane in lanes(mask).filter(is_output) {
                let found = cx.allocation(places[lane].0);
                if found.is_none_or(|found| found.extent.origin != memory::Origin::Heap) {
                    return Err(cx.misuse(lane, taint.origin, "an output"));
                }
            }
            continue;
        }
        let origin = Origin { line: info.line, cause: Cause::Memory, is_computed: false };
        let mut taint = Taint { bits: [0; 32], origin };
        for lane in tracked() {
            // SAFETY: as above.
            taint.bits[lane] = unsafe { read_element(bits(lane), width as u32) };
        }
        if access.is_atomic {
            // The undefined part of a word may only be the neighbours of an atomic byte.
            taint.bits = taint.bits.map(|bits| if bits == whole { bits } else { 0 });
        }
        if info.name == "exch" {
            tracked().for_each(|lane| write(lane, 0));
        }
        let lane = taint.lane(mask, whole);
        if let Some((address, space, _)) = lane.map(|lane| places[lane]) {
            let tracker = cx.tracker();
            match tracker.stored {
                Some(stored) if space == Space::Local || stored.cause == Cause::Shuffle => {
                    taint.origin = stored
                }
                _ => _ = tracker.addresses.insert(info.line, address),
            }
        }
        cx.taints().set(reg, mask, lane.map(|_| &taint));
    }
    Ok(flow)
}
