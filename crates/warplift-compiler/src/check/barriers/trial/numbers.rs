//! A value in each thread of a trial, where it is known.

use std::rc::Rc;

/// Some of a trial's threads, in order.
pub type Threads = Vec<usize>;

/// Which of the things that a trial makes up a value was computed from: a bit for each.
pub type Inputs = u64;

/// The bit for the launch's shape and the indices in it. Each other bit is for an argument, or for a
/// number in an argument's memory.
pub const SHAPE: Inputs = 1;

#[derive(Clone, PartialEq)]
pub struct Numbers {
    /// By thread, or else one for all.
    each: Rc<[Option<u64>]>,
    pub inputs: Inputs,
}

impl Numbers {
    pub fn same(number: Option<u64>, inputs: Inputs) -> Self {
        Self { each: Rc::new([number]), inputs }
    }

    pub fn unknown() -> Self {
        Self::same(None, 0)
    }

    /// What `number` gives in each of `threads`. It may be anything in the others.
    pub fn each(threads: &[usize], inputs: Inputs, number: impl Fn(usize) -> Option<u64>) -> Self {
        let first = number(threads[0]);
        if threads.iter().all(|&thread| number(thread) == first) {
            return Self::same(first, inputs);
        }
        let mut each = vec![None; threads[threads.len() - 1] + 1];
        threads.iter().for_each(|&thread| each[thread] = number(thread));
        Self { each: each.into(), inputs }
    }

    /// The same, for a function of some operands, which is called once if each is the same for all.
    pub fn from<'a>(
        operands: impl IntoIterator<Item = &'a Self>,
        threads: &[usize],
        number: impl Fn(usize) -> Option<u64>,
    ) -> Self {
        let (mut inputs, mut differ) = (0, false);
        for operand in operands {
            inputs |= operand.inputs;
            differ |= operand.differs();
        }
        Self::each(if differ { threads } else { &threads[..1] }, inputs, number)
    }

    /// The same numbers, computed from some more inputs.
    pub fn with(self, inputs: Inputs) -> Self {
        Self { inputs: self.inputs | inputs, ..self }
    }

    pub fn get(&self, thread: usize) -> Option<u64> {
        self.each.get(if self.differs() { thread } else { 0 }).copied().flatten()
    }

    /// Whether it is kept apart for each thread.
    pub fn differs(&self) -> bool {
        self.each.len() > 1
    }

    /// Whether it was computed from the kernel's arguments.
    pub fn has_arguments(&self) -> bool {
        self.inputs & !SHAPE != 0
    }

    /// The one number that it is in all of `threads`.
    pub fn agreed(&self, threads: &[usize]) -> Option<u64> {
        Self::from([self], threads, |thread| self.get(thread)).each[..]
            .try_into()
            .ok()
            .and_then(|[number]: [Option<u64>; 1]| number)
    }

    /// Takes the numbers of `new` in `threads`, and keeps its own in the rest of `count`.
    pub fn update(&mut self, new: &Self, threads: &[usize], count: usize) {
        if self.each != new.each {
            let mut each: Vec<_> = (0..count).map(|thread| self.get(thread)).collect();
            threads.iter().for_each(|&thread| each[thread] = new.get(thread));
            self.each = each.into();
        }
        self.inputs |= new.inputs;
    }

    /// `threads`, grouped by what `key` makes of their numbers.
    pub fn group<K: PartialEq>(
        &self,
        threads: Threads,
        key: impl Fn(Option<u64>) -> K,
    ) -> Vec<(K, Threads)> {
        if !self.differs() {
            return vec![(key(self.get(0)), threads)];
        }
        let mut groups = Vec::<(K, Threads)>::new();
        for thread in threads {
            let key = key(self.get(thread));
            match groups.iter_mut().find(|(other, _)| *other == key) {
                Some((_, group)) => group.push(thread),
                None => groups.push((key, vec![thread])),
            }
        }
        groups
    }
}
