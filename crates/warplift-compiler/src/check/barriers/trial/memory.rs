//! What a trial knows of memory: each thread's stack, constants, and the arguments that it makes up.
//!
//! An address is a region's number, then 32 bits of offset. Shared memory, and whatever threads load
//! from addresses of their own, stay unknown.

use std::collections::{BTreeMap, HashMap};

use super::arithmetic::width;
use super::launch::Launch;
use super::numbers::{Inputs, Numbers};
use crate::data::Data;
use crate::llvm::{Layout, Type, Value};

/// The bits that tell the regions of the stack and of globals from those that arguments point to.
const STACK: u64 = 1 << 62;
const GLOBAL: u64 = 1 << 61;
const OFFSET_BITS: u32 = 32;

/// A longer copy leaves its destination unknown.
const LONGEST_COPY: u64 = 256;
/// A larger constant is not read.
const LARGEST_CONSTANT: u64 = 4096;

#[derive(Clone)]
enum Byte {
    /// This byte of a value that was stored.
    Stored(Numbers, u64),
    /// A copy of the byte at this address, which is not on the stack.
    Copied(u64),
}

pub struct Memory<'a> {
    launch: &'a Launch,
    layout: Layout,
    stack: BTreeMap<u64, Byte>,
    slots: u64,
    globals: Vec<Value>,
    addresses: HashMap<Value, u64>,
    /// The key of the argument that each bit of [`Inputs`] after the first stands for.
    arguments: Vec<u64>,
}

impl<'a> Memory<'a> {
    pub fn new(launch: &'a Launch, layout: Layout) -> Self {
        let (stack, globals, addresses, arguments) = Default::default();
        Self { launch, layout, stack, slots: 0, globals, addresses, arguments }
    }

    /// Makes up an argument. `key` is its position, or its address if it is loaded.
    pub fn argument(&mut self, key: u64, ty: Type) -> Numbers {
        let Some(bits) = width(ty) else { return Numbers::unknown() };
        if ty.is_pointer() {
            // A region that depends on the key alone is the same in the next trial.
            let region = key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36;
            return Numbers::same(Some(region << OFFSET_BITS), 0);
        }
        let index = self.arguments.iter().position(|&other| other == key).unwrap_or_else(|| {
            self.arguments.push(key);
            self.arguments.len() - 1
        });
        match Inputs::checked_shl(1, index as u32 + 1) {
            Some(input) => Numbers::same(Some(self.launch.argument(key, bits)), input),
            None => Numbers::unknown(),
        }
    }

    /// The keys of the arguments among some inputs.
    pub fn keys(&self, inputs: Inputs) -> Vec<u64> {
        let bits = (1..Inputs::BITS).zip(&self.arguments);
        bits.filter(|(bit, _)| inputs >> bit & 1 == 1).map(|(_, &key)| key).collect()
    }

    pub fn allocate(&mut self) -> u64 {
        self.slots += 1;
        STACK | self.slots << OFFSET_BITS
    }

    pub fn address_of(&mut self, global: Value) -> u64 {
        *self.addresses.entry(global).or_insert_with(|| {
            self.globals.push(global);
            GLOBAL | (self.globals.len() as u64 - 1) << OFFSET_BITS
        })
    }

    /// The function or the variable that an address is in.
    pub fn global_at(&self, address: u64) -> Option<Value> {
        self.globals.get((address.checked_sub(GLOBAL)? >> OFFSET_BITS) as usize).copied()
    }

    pub fn is_stack(address: u64) -> bool {
        address & STACK != 0
    }

    /// Makes the whole stack unknown.
    pub fn forget(&mut self) {
        self.stack.clear();
    }

    pub fn load(&mut self, address: u64, ty: Type, threads: &[usize]) -> Option<Numbers> {
        let bits = width(ty)?;
        let size = u64::from(bits.div_ceil(8));
        if Self::is_stack(address) {
            let bytes = (0..size).map(|at| self.stack.get(&address.checked_add(at)?));
            let bytes = bytes.collect::<Option<Vec<_>>>()?;
            if let Byte::Copied(source) = *bytes[0] {
                let is_whole = (source..)
                    .zip(&bytes)
                    .all(|(at, byte)| matches!(byte, Byte::Copied(from) if *from == at));
                return self.load(is_whole.then_some(source)?, ty, threads);
            }
            let stored = bytes.iter().map(|byte| match byte {
                Byte::Stored(value, index) => Some((value, index)),
                Byte::Copied(_) => None,
            });
            let stored = stored.collect::<Option<Vec<_>>>()?;
            let whole = |thread| {
                stored.iter().rev().try_fold(0, |high, (value, index)| {
                    Some(high << 8 | value.get(thread)? >> (*index * 8) & 0xff)
                })
            };
            return Some(Numbers::from(stored.iter().map(|(value, _)| *value), threads, whole));
        }
        if address & GLOBAL == 0 {
            return (address >> OFFSET_BITS != 0).then(|| self.argument(address, ty));
        }
        let constant = self.global_at(address).filter(|global| {
            global.initialiser().is_some()
                && global.is_read_only()
                && self.layout.size(global.content_type()) <= LARGEST_CONSTANT
        })?;
        let data = Data::at(constant, self.layout)?.plus(address as u32 as usize);
        let number = match data.pointer(0) {
            Some((global, offset)) => self.address_of(global).wrapping_add_signed(offset),
            None => data.number(0, size as usize)? as u64,
        };
        Some(Numbers::same(Some(number), 0))
    }

    /// Stores a value on the stack of some threads. With `is_alone`, no others are running.
    pub fn store(
        &mut self,
        to: u64,
        value: &Numbers,
        size: u64,
        threads: &[usize],
        is_alone: bool,
    ) {
        let byte = |index| (size <= 8).then(|| Byte::Stored(value.clone(), index));
        self.write(to, (0..size).map(byte).collect(), threads, is_alone);
    }

    /// The same for a copy of `size` bytes, which are unknown without a `from`.
    pub fn copy(
        &mut self,
        to: u64,
        from: Option<u64>,
        size: u64,
        threads: &[usize],
        is_alone: bool,
    ) {
        let Some(from) = from.filter(|_| size <= LONGEST_COPY) else {
            let overwritten = self.stack.range(to..to.saturating_add(size));
            let overwritten: Vec<_> = overwritten.map(|(&address, _)| address).collect();
            return overwritten.iter().for_each(|address| _ = self.stack.remove(address));
        };
        let byte = |at| match from.wrapping_add(at) {
            address if Self::is_stack(address) => self.stack.get(&address).cloned(),
            address => Some(Byte::Copied(address)),
        };
        self.write(to, (0..size).map(byte).collect(), threads, is_alone);
    }

    fn write(&mut self, to: u64, bytes: Vec<Option<Byte>>, threads: &[usize], is_alone: bool) {
        let count = self.launch.threads();
        let all: Vec<_> = if is_alone { Vec::new() } else { (0..count).collect() };
        let alone = |value: &Numbers, index: u64, threads: &[usize]| {
            Numbers::from([value], threads, |thread| Some(value.get(thread)? >> (index * 8) & 0xff))
        };
        for (at, new) in (0..).zip(bytes) {
            let address = to.wrapping_add(at);
            let byte = match (self.stack.remove(&address), new) {
                (_, new) if is_alone => new,
                (Some(Byte::Stored(old, old_index)), Some(Byte::Stored(new, index))) => {
                    let mut both = alone(&old, old_index, &all);
                    both.update(&alone(&new, index, threads), threads, count);
                    Some(Byte::Stored(both, 0))
                }
                (None, Some(Byte::Stored(new, index))) => {
                    let mut only = Numbers::unknown();
                    only.update(&alone(&new, index, threads), threads, count);
                    Some(Byte::Stored(only, 0))
                }
                _ => None,
            };
            self.stack.extend(byte.map(|byte| (address, byte)));
        }
    }
}
