//! Notices when a trial's threads wait for each other in different places.
//!
//! No thread really waits. When some run a collective operation, each other thread that it needs has
//! *missed* it. That thread may leave the kernel, or come to the same call. If it comes to another
//! that needs the first threads, both would wait there on a GPU.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::launch::Launch;
use super::numbers::{Numbers, Threads};
use crate::llvm::Value;
use crate::program::Scope;

/// The calls that lead to an instruction, outermost first, and then the instruction.
pub type Site = Vec<Value>;

/// A branch, or a call through a pointer, at which threads went different ways.
pub struct Split {
    pub site: Site,
    pub sides: Vec<Threads>,
    /// Whether the way depended on the kernel's arguments.
    pub has_arguments: bool,
    /// Whether it is the user's own choice of the loop's iterations in which to call something.
    pub skips_iterations: bool,
    pub leaves_loop: bool,
}

/// What a trial found.
pub struct Fault {
    /// The operation, its scope, and a thread that runs it.
    pub site: Site,
    pub scope: Scope,
    pub thread: usize,
    pub kind: Kind,
}

pub enum Kind {
    /// The operation needs the thread `absent`, which took another way at `split`.
    Absent { absent: usize, split: Rc<Split>, instead: Instead },
    /// The thread's lane is not in this mask, with which it calls the operation.
    OutsideMask(u32),
}

/// What an absent thread does instead.
pub enum Instead {
    /// It waits at an operation that the others come to later.
    After(Site),
    /// It waits at one in its own arm of the branch.
    Beside(Site),
    /// Its whole block returns, which a grid's barrier can't do without.
    Returns,
}

struct Miss {
    site: Site,
    scope: Scope,
    present: Threads,
    /// How many splits there had been.
    splits: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    Exited,
    /// The trial can't tell where it goes.
    Lost,
}

pub struct Meetings<'a> {
    launch: &'a Launch,
    states: Vec<State>,
    running: usize,
    missed: Vec<VecDeque<Rc<Miss>>>,
    splits: Vec<Rc<Split>>,
    /// Whether threads have been sent one way where they might have gone several.
    pub has_guessed: bool,
}

impl<'a> Meetings<'a> {
    pub fn new(launch: &'a Launch) -> Self {
        let running = launch.threads();
        Self {
            launch,
            states: vec![State::Running; running],
            running,
            missed: vec![VecDeque::new(); running],
            splits: Vec::new(),
            has_guessed: false,
        }
    }

    pub fn exit(&mut self, threads: &[usize]) {
        self.stop(threads, State::Exited);
    }

    /// Gives up on some threads. No fault is then found on their account.
    pub fn lose(&mut self, threads: &[usize]) {
        self.stop(threads, State::Lost);
    }

    fn stop(&mut self, threads: &[usize], state: State) {
        threads.iter().for_each(|&thread| self.states[thread] = state);
        self.running -= threads.len();
    }

    pub fn split(&mut self, split: Split) {
        self.splits.push(Rc::new(split));
    }

    /// Whether no other threads are running.
    pub fn are_alone(&self, threads: &[usize]) -> bool {
        threads.len() == self.running
    }

    /// Whether, besides, they have all run the same collective operations.
    pub fn are_in_step(&self, threads: &[usize]) -> bool {
        self.are_alone(threads) && !self.have_missed(threads)
    }

    pub fn have_missed(&self, threads: &[usize]) -> bool {
        threads.iter().any(|&thread| !self.missed[thread].is_empty())
    }

    /// Some threads run a collective operation. `masks` has every bit unless it is a warp's.
    pub fn arrive(
        &mut self,
        site: &Site,
        scope: Scope,
        masks: &Numbers,
        threads: &[usize],
    ) -> Result<(), Fault> {
        // A mask that is made of an argument may be meant for certain values of it alone.
        let known = |thread| masks.get(thread).filter(|_| !masks.has_arguments());
        let mut groups = BTreeMap::<_, Threads>::new();
        for (thread, mask) in threads.iter().filter_map(|&thread| Some((thread, known(thread)?))) {
            if mask >> self.launch.lane(thread) & 1 == 1 {
                let first = self.launch.peers(thread, scope).start;
                groups.entry((first, mask)).or_default().push(thread);
            } else if !self.has_guessed {
                let kind = Kind::OutsideMask(mask as u32);
                return Err(Fault { site: site.clone(), scope, thread, kind });
            }
        }
        for ((first, mask), group) in groups {
            let mut members: Threads = self.launch.peers(first, scope).collect();
            members.retain(|&member| mask >> self.launch.lane(member) & 1 == 1);
            self.meet(site, scope, members, &group)?;
        }
        Ok(())
    }

    fn meet(
        &mut self,
        site: &Site,
        scope: Scope,
        members: Threads,
        group: &[usize],
    ) -> Result<(), Fault> {
        // Those for which this is a new meeting, and not one that they had missed.
        let mut present = Threads::new();
        let waiter = |miss: &Miss| miss.present.iter().copied().find(|&other| has(&members, other));
        for &thread in group {
            let mut misses = self.missed[thread].iter().enumerate();
            let Some((index, miss, waiter)) =
                misses.find_map(|(index, miss)| Some((index, miss, waiter(miss)?)))
            else {
                present.push(thread);
                continue;
            };
            let split = self.split_between(miss, waiter, thread);
            if let Some(split) = split.filter(|split| miss.site != *site || split.skips_iterations)
            {
                let instead = if has(group, waiter) { Instead::After } else { Instead::Beside };
                return Err(miss.fault(waiter, thread, split, instead(site.clone())));
            }
            self.missed[thread].remove(index);
        }
        let is_needed = |&member: &usize| match self.states[member] {
            State::Running => !has(&present, member),
            State::Exited => scope == Scope::Grid,
            State::Lost => false,
        };
        let absent: Threads = members.into_iter().filter(is_needed).collect();
        if !present.is_empty() {
            let miss =
                Rc::new(Miss { site: site.clone(), scope, present, splits: self.splits.len() });
            absent.into_iter().for_each(|thread| self.missed[thread].push_back(miss.clone()));
        }
        Ok(())
    }

    /// Once all threads have stopped, looks for a block that never came to a grid's barrier.
    pub fn finish(&self) -> Result<(), Fault> {
        let size = self.launch.block_size();
        for first in (0..self.states.len()).step_by(size) {
            let grids = |thread: usize| {
                let miss = self.missed[thread].iter().find(|miss| miss.scope == Scope::Grid);
                miss.filter(|_| self.states[thread] == State::Exited)
            };
            if let Some(miss) = grids(first)
                && (first..first + size).all(|thread| grids(thread).is_some())
                && let Some(split) = self.split_between(miss, miss.present[0], first)
                // A grid is usually made to fit the arguments.
                && !split.has_arguments
            {
                return Err(miss.fault(miss.present[0], first, split, Instead::Returns));
            }
        }
        Ok(())
    }

    /// Where two threads last parted before a miss.
    fn split_between(&self, miss: &Miss, one: usize, other: usize) -> Option<Rc<Split>> {
        let parts = |split: &&Rc<Split>| {
            let side = |thread| split.sides.iter().position(|side| has(side, thread));
            side(one).zip(side(other)).is_some_and(|(one, other)| one != other)
        };
        self.splits[..miss.splits].iter().rfind(parts).cloned()
    }
}

impl Miss {
    fn fault(&self, thread: usize, absent: usize, split: Rc<Split>, instead: Instead) -> Fault {
        let kind = Kind::Absent { absent, split, instead };
        Fault { site: self.site.clone(), scope: self.scope, thread, kind }
    }
}

fn has(threads: &[usize], thread: usize) -> bool {
    threads.binary_search(&thread).is_ok()
}
