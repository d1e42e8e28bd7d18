//! A warp's asynchronous multiplies, whose results come only when it waits for them.
//!
//! Until then each of their registers holds a token: a NaN that names the result. Copies carry it
//! along, as `ptxas` allows, and a later multiply sees through it. Anything else computes with the
//! NaN. The wait replaces each token wherever the warp now keeps it.

use std::collections::VecDeque;

use super::Lanes;
use super::stack::Stack;
use crate::error::{Result, bail};

/// A token's low bits are the number of a multiply and of one of its registers.
const TOKEN: u32 = 0xffa0_0000;
const REGISTERS: u32 = 128;
const MOST_PENDING: u32 = 1 << 14;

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
pub(crate) struct Multiplies {
    pub is_fenced: bool,
    pending: VecDeque<Pending>,
    /// How many have completed, and how many had been started at the end of each open group.
    completed: u64,
    groups: VecDeque<u64>,
}

/// Each lane's differs, so that no program's data is taken for one.
fn token(key: u32, lane: usize) -> u32 {
    TOKEN | ((key ^ (lane as u32 * 0x9e37)) % (REGISTERS * MOST_PENDING))
}

impl Multiplies {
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
        if self.pending.len() == MOST_PENDING as usize {
            bail!(
                Unsupported,
                "a warp has over {MOST_PENDING} multiplies that it has not waited for"
            );
        }
        let first = self.started() as u32 % MOST_PENDING * REGISTERS;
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

    /// The result that the lanes' words stand for, if it is of the `oldest` pending multiplies.
    fn result(&self, word: impl Fn(usize) -> u32, oldest: usize) -> Option<&Lanes<u64>> {
        let key = Some(word(0) ^ TOKEN).filter(|&key| key < REGISTERS * MOST_PENDING)?;
        let age = ((key / REGISTERS).wrapping_sub(self.completed as u32) % MOST_PENDING) as usize;
        let is_token = age < oldest && (1..32).all(|lane| word(lane) == token(key, lane));
        is_token.then(|| self.pending[age].results.get((key % REGISTERS) as usize))?
    }

    /// Turns a token into its result, for a multiply that follows on.
    pub fn foresee(&self, register: &mut Lanes<u64>) {
        if let Some(result) = self.result(|lane| register[lane] as u32, self.pending.len()) {
            *register = *result;
        }
    }

    /// Completes all but the newest `spared` groups.
    pub fn wait(&mut self, spared: usize, stack: &mut Stack) -> Result<()> {
        let ended = self.groups.len().saturating_sub(spared);
        let Some(end) = self.groups.drain(..ended).next_back() else { return Ok(()) };
        let count = (end - self.completed) as usize;
        let is_spoilt = |it: &&Pending| it.inputs.iter().any(Piece::has_changed);
        if let Some(Pending { line, .. }) = self.pending.range(..count).find(is_spoilt) {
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
