//! Call frames and local memory.
//!
//! Lanes that make a call together share one frame of registers. Each lane has its own local memory,
//! which also holds the parameters and results of calls.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::launch::Launch;
use super::observe::Taints;
use super::warp::WarpSplit;
use super::{Cx, Lanes, Slot, lanes};
use crate::decode::Code;
use crate::error::{Result, bail, error};
use crate::memory::JUNK;

/// The lowest local address, so that a null one faults.
pub(super) const LOCAL_START: u64 = 16;
/// What a call takes of the stack besides its variables, as a return address would.
const CALL_BYTES: u64 = 16;
/// The most slots of registers in all of one warp's frames: 256 MiB.
const MAX_SLOTS: usize = 2 << 20;

/// Bytes of a frame's local memory.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Span {
    pub offset: u64,
    pub size: u64,
}

impl Span {
    /// From its start to the end of `last`.
    pub fn through(self, last: Self) -> Self {
        Self { size: last.offset + last.size - self.offset, ..self }
    }
}

#[derive(Default)]
pub(crate) struct Frame {
    pub function: usize,
    pub depth: u32,
    /// The lanes that have not returned. With none, the frame is free.
    lanes: u32,
    pub registers: Vec<Slot>,
    /// How many leading slots can affect a loop's control flow.
    control_slots: usize,
    /// The local addresses of its variables.
    pub start: u64,
    pub end: u64,
    /// The frame and op to return to.
    pub caller: Option<(u32, u32)>,
    /// The local addresses that the result is copied from and to, and its size.
    result: Option<(u64, u64, u64)>,
    caller_top: Lanes<u32>,
    pub(super) taints: Taints,
}

#[derive(Default)]
pub(crate) struct Stack {
    pub frames: Vec<Frame>,
    free: Vec<u32>,
    slots: usize,
    memory: Vec<Slot>,
    /// The undefined bits of `memory`, while they are tracked.
    undefined: Option<Vec<Slot>>,
    /// The undefined bits of a fresh byte: all under the sanitizer, and otherwise none.
    fresh: u8,
    /// Bytes of `memory` for each lane.
    pub stride: usize,
    /// The end of each lane's local memory.
    pub top: Lanes<u32>,
    limit: u64,
}

impl Stack {
    /// Leaves only the kernel's own frame, which is frame 0.
    pub(super) fn start(&mut self, launch: &Launch, code: &Code, lanes: u32) -> Result<()> {
        self.fresh = if launch.is_sanitized() { !0 } else { 0 };
        match launch.is_sanitized() {
            true => self.keep_undefined_bits(),
            false => self.undefined = None,
        }
        self.frames.truncate(1);
        self.free.clear();
        self.free.extend(self.frames.first().map(|_| 0));
        (self.slots, self.top) = (0, [LOCAL_START as u32; 32]);
        let start = LOCAL_START.next_multiple_of(code.local_align);
        self.limit = start + code.local_size + launch.stack_limit;
        self.push(launch.kernel.function, code, lanes, start).map(drop)
    }

    /// Keeps undefined bits from now on.
    pub(super) fn keep_undefined_bits(&mut self) {
        self.undefined.get_or_insert_with(|| vec![Slot::ZERO; self.memory.len()]);
    }

    fn push(&mut self, function: usize, code: &Code, lanes: u32, start: u64) -> Result<u32> {
        let (caller_top, end) = (self.top, start + code.local_size);
        self.slots += code.slots;
        if self.slots > MAX_SLOTS {
            let calls = self.frames.len() - self.free.len();
            bail!(StackOverflow, "stack overflow: the registers of {calls} calls do not fit");
        }
        if end > LOCAL_START {
            super::lanes(lanes).try_for_each(|lane| self.grow(lane, end))?;
        }
        let index = self.free.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() as u32 - 1
        });
        let frame = &mut self.frames[index as usize];
        frame.registers.resize(code.slots, Slot::JUNK);
        frame.taints.clear();
        (frame.function, frame.control_slots, frame.lanes) = (function, code.control_slots, lanes);
        (frame.start, frame.end, frame.caller_top) = (start, end, caller_top);
        Ok(index)
    }

    /// Extends a lane's local memory to `end`, with junk.
    pub fn grow(&mut self, lane: usize, end: u64) -> Result<()> {
        if end > self.limit {
            let calls = self.frames.len() - self.free.len();
            let limit = self.limit;
            return Err(error!(
                StackOverflow,
                "stack overflow: {calls} calls deep, a thread needs {end} bytes of its {limit}"
            )
            .in_lane(lane));
        }
        if end as usize > self.stride {
            let (old, new) =
                (self.stride / Slot::SIZE, (end as usize * 3 / 2).div_ceil(Slot::SIZE));
            let widen = |slots: &mut Vec<Slot>, fill| {
                let kept = std::mem::replace(slots, vec![fill; new * 32]);
                for lane in 0..32 {
                    slots[lane * new..][..old].copy_from_slice(&kept[lane * old..][..old]);
                }
            };
            widen(&mut self.memory, Slot::JUNK);
            self.undefined.iter_mut().for_each(|undefined| widen(undefined, Slot::ZERO));
            self.stride = new * Slot::SIZE;
        }
        let top = std::mem::replace(&mut self.top[lane], end as u32);
        self.bytes(lane)[top as usize..end as usize].fill(JUNK);
        self.mark(lane, top as usize..end as usize, self.fresh);
        Ok(())
    }

    /// The undefined bits of local memory, from a lane's on. It is empty unless they are kept.
    pub(super) fn undefined(&mut self, lane: usize) -> &mut [u8] {
        let Some(slots) = &mut self.undefined else { return &mut [] };
        &mut Slot::bytes_mut(slots)[lane * self.stride..]
    }

    /// Sets the undefined bits of some of a lane's bytes.
    pub fn mark(&mut self, lane: usize, bytes: Range<usize>, undefined: u8) {
        if let Some(bytes) = self.undefined(lane).get_mut(bytes) {
            bytes.fill(undefined);
        }
    }

    /// The host's pointer to local address 0 of lane 0.
    pub fn pointer(&mut self) -> *mut u8 {
        self.memory.as_mut_ptr().cast()
    }

    /// A lane's local memory, indexed by address.
    pub fn bytes(&mut self, lane: usize) -> &mut [u8] {
        &mut Slot::bytes_mut(&mut self.memory)[lane * self.stride..][..self.stride]
    }

    /// Calls `visit` on each word that the lanes keep, in registers or in local memory. Lane `n`'s is
    /// `n` times the stride into the slice.
    pub fn each_word(&mut self, mut visit: impl FnMut(&mut [u32], usize)) {
        for frame in self.frames.iter_mut().filter(|frame| frame.lanes != 0) {
            let words = Slot::words_mut(&mut frame.registers);
            for start in (0..words.len()).step_by(32) {
                visit(&mut words[start..], 1);
                // It may be the first slot of a 64-bit register.
                if start + 64 <= words.len() {
                    (start..start + 2).for_each(|half| visit(&mut words[half..], 2));
                }
            }
        }
        let used = self.stride.min(self.top[0] as usize) / 4;
        let words = Slot::words_mut(&mut self.memory);
        (0..used).for_each(|word| visit(&mut words[word..], self.stride / 4));
    }

    fn copy(&mut self, mask: u32, from: u64, to: u64, size: u64) {
        let source = from as usize..(from + size) as usize;
        for lane in lanes(mask) {
            self.bytes(lane).copy_within(source.clone(), to as usize);
            if self.undefined.is_some() {
                self.undefined(lane).copy_within(source.clone(), to as usize);
            }
        }
    }

    pub fn fingerprint(&self, live: u32, hasher: &mut impl Hasher) {
        for frame in self.frames.iter().filter(|frame| frame.lanes & live != 0) {
            (frame.function, frame.caller, frame.start).hash(hasher);
            frame.registers[..frame.control_slots].hash(hasher);
        }
        for lane in lanes(live).filter(|_| self.stride > 0) {
            let used = (self.top[lane] as usize).div_ceil(Slot::SIZE);
            (self.top[lane], &self.memory[lane * self.stride / Slot::SIZE..][..used]).hash(hasher);
        }
    }
}

impl Cx<'_> {
    pub fn frame(&self) -> &Frame {
        &self.warp.stack.frames[self.frame as usize]
    }

    /// Moves `mask` into `function`. The spans lie in the running frame.
    pub fn call(
        &mut self,
        function: usize,
        mask: u32,
        arguments: &[Span],
        result: Option<Span>,
    ) -> Result<()> {
        let program = &self.launch.kernel.program;
        let code = program.code(function)?;
        let callee = &program.functions[function].declaration;
        let sizes = |spans: &[Span]| spans.iter().map(|span| span.size).collect::<Vec<_>>();
        let same = |a: &[Span], b: &[Span]| a.iter().map(|s| s.size).eq(b.iter().map(|s| s.size));
        if callee.is_kernel {
            bail!(InvalidCall, "a call to `{}`, which is a kernel", callee.name);
        }
        let results = result.map_or(&[][..], |_| code.result.as_slice());
        if !same(arguments, &code.arguments) || !same(result.as_slice(), results) {
            bail!(
                InvalidCall,
                "`{}` takes {:?} bytes and returns {:?}, but the call passes {:?} and expects {:?}",
                callee.name,
                sizes(&code.arguments),
                sizes(code.result.as_slice()),
                sizes(arguments),
                sizes(result.as_slice())
            );
        }
        let ours = self.frame().start;
        let depth = self.frame().depth + 1;
        let stack = &mut self.warp.stack;
        let top = lanes(mask).map(|lane| stack.top[lane]).max().unwrap_or(0);
        let theirs = (u64::from(top) + CALL_BYTES).next_multiple_of(code.local_align);
        let index = stack.push(function, code, mask, theirs)?;
        for (from, to) in arguments.iter().zip(&code.arguments) {
            stack.copy(mask, ours + from.offset, theirs + to.offset, to.size);
        }
        let frame = &mut stack.frames[index as usize];
        (frame.depth, frame.caller) = (depth, Some((self.frame, self.pc + 1)));
        frame.result = (code.result.zip(result))
            .map(|(from, to)| (theirs + from.offset, ours + to.offset, to.size));
        self.warp.park(WarpSplit { lanes: mask, frame: index, pc: 0 });
        Ok(())
    }

    /// Moves `mask` back to the caller, or ends those threads if there is none.
    pub fn ret(&mut self, mask: u32) -> Result<()> {
        let &Frame { caller: Some((caller, pc)), result, .. } = self.frame() else {
            return self.exit(mask);
        };
        let stack = &mut self.warp.stack;
        if let Some((from, to, size)) = result {
            stack.copy(mask, from, to, size);
        }
        let frame = &mut stack.frames[self.frame as usize];
        for lane in lanes(mask) {
            stack.top[lane] = frame.caller_top[lane];
        }
        frame.lanes &= !mask;
        if frame.lanes == 0 {
            stack.slots -= frame.registers.len();
            stack.free.push(self.frame);
        }
        self.warp.park(WarpSplit { lanes: mask, frame: caller, pc });
        // The budget is charged on return, so that runaway recursion overflows in one warp before
        // the others also fill their stacks.
        self.budget -= 1;
        Ok(())
    }
}
