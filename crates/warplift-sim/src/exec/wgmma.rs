//! A warp's `wgmma` operations in flight, whose results appear only when it waits for them.
//!
//! Until then each accumulator register holds a token: a NaN whose payload identifies the result. A
//! `mov` copies the token, as `ptxas` allows, and a later `wgmma` resolves it. Any other use
//! computes with the NaN. The wait replaces every token in the warp's registers and local memory.

use std::collections::VecDeque;

use super::Lanes;
use super::stack::Stack;
use crate::error::{Result, bail};

/// A token's low bits are the number of a multiply and of one of its registers.
const TOKEN: u32 = 0xffa0_0000;
const REGISTERS: u32 = 128;
const MAX_PENDING: u32 = 1 << 14;

/// Sixteen bytes of shared memory that a multiply reads.
pub(crate) struct Piece {
    at: *const u128,
    pub bits: u128,
}

impl Piece {
    /// # Safety
    /// `at` must be aligned, and in the shared memory of the running block.
    pub unsafe fn read(at: *const u8) -> Self {
        // SAFETY: the caller's promise.
        Self { at: at.cast(), bits: unsafe { at.cast::<u128>().read() } }
    }

    fn has_changed(&self) -> bool {
        // SAFETY: the promise made to `read`; and a block's multiplies end with it.
        unsafe { self.at.read() != self.bits }
    }
}

struct Pending {
    results: Vec<Lanes<u64>>,
    inputs: Vec<Piece>,
    line: u32,
}

#[derive(Default)]
pub(crate) struct WgmmaQueue {
    pub is_fenced: bool,
    pending: VecDeque<Pending>,
    /// How many have completed, and how many had been started at the end of each open group.
    completed: u64,
    groups: VecDeque<u64>,
}

/// Each lane's token differs, so that no program's data is mistaken for one.
fn token(key: u32, lane: usize) -> u32 {
    TOKEN | ((key ^ (lane as u32 * 0x9e37)) % (REGISTERS * MAX_PENDING))
}

impl WgmmaQueue {
    /// Keeps a multiply's results, and gives the tokens that stand for them.
    pub fn start(
        &mut self,
        results: Vec<Lanes<u64>>,
        inputs: Vec<Piece>,
        line: u32,
    ) -> Result<Vec<Lanes<u64>>> {
        if !self.is_fenced {
            bail!(MatrixMisuse, "no `wgmma.fence` came before the first `wgmma.mma_async`");
        }
        if self.pending.len() == MAX_PENDING as usize {
            bail!(
                Unsupported,
                "a warp has over {MAX_PENDING} multiplies that it has not waited for"
            );
        }
        let first = self.started() as u32 % MAX_PENDING * REGISTERS;
        let tokens = |key| std::array::from_fn(|lane| token(key, lane).into());
        let tokens = (first..).take(results.len()).map(tokens).collect();
        self.pending.push_back(Pending { results, inputs, line });
        Ok(tokens)
    }

    fn started(&self) -> u64 {
        self.completed + self.pending.len() as u64
    }

    pub fn commit(&mut self) {
        self.groups.push_back(self.started());
    }

    /// The result that the lanes' words are a token for, if it is among the `oldest` pending.
    fn result(&self, word: impl Fn(usize) -> u32, oldest: usize) -> Option<&Lanes<u64>> {
        let key = Some(word(0) ^ TOKEN).filter(|&key| key < REGISTERS * MAX_PENDING)?;
        let age = ((key / REGISTERS).wrapping_sub(self.completed as u32) % MAX_PENDING) as usize;
        let is_token = age < oldest && (1..32).all(|lane| word(lane) == token(key, lane));
        is_token.then(|| self.pending[age].results.get((key % REGISTERS) as usize))?
    }

    /// Replaces a token with its result, for a `wgmma` that accumulates onto it.
    pub fn resolve_token(&self, register: &mut Lanes<u64>) {
        if let Some(result) = self.result(|lane| register[lane] as u32, self.pending.len()) {
            *register = *result;
        }
    }

    /// Completes all but the newest `max_pending` groups.
    pub fn wait(&mut self, max_pending: usize, stack: &mut Stack) -> Result<()> {
        let ended = self.groups.len().saturating_sub(max_pending);
        let Some(end) = self.groups.drain(..ended).next_back() else { return Ok(()) };
        let count = (end - self.completed) as usize;
        let has_changed = |pending: &&Pending| pending.inputs.iter().any(Piece::has_changed);
        if let Some(Pending { line, .. }) = self.pending.range(..count).find(has_changed) {
            bail!(
                MatrixMisuse,
                "shared memory changed while the `wgmma` on PTX line {line} was reading it"
            );
        }
        stack.each_word(|words, stride| {
            if let Some(result) = self.result(|lane| words[lane * stride], count) {
                (0..32).for_each(|lane| words[lane * stride] = result[lane] as u32);
            }
        });
        self.pending.drain(..count);
        self.completed = end;
        Ok(())
    }
}
