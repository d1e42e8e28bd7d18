//! Reads the bytes and pointers of a constant global, as if it were in memory.

use std::rc::Rc;

use warplift_abi::descriptor::Magic;

use crate::llvm::{Layout, Leaf, Value};

/// An address within a global's initialiser. A read gives `None` where there is no such value.
#[derive(Clone)]
pub struct Data {
    layout: Layout,
    leaves: Rc<[(u64, Leaf)]>,
    start: u64,
}

/// The version and kind of the descriptor that a global holds, if it holds one.
pub fn magic(global: Value, layout: Layout) -> Option<Magic> {
    global.initialiser()?.leading_bytes()?.starts_with(&Magic::SIGNATURE).then_some(())?;
    let data = Data::at(global, layout)?;
    Some(Magic {
        signature: Magic::SIGNATURE,
        version: data.u32(std::mem::offset_of!(Magic, version))?,
        kind: data.u32(std::mem::offset_of!(Magic, kind))?,
    })
}

impl Data {
    /// What a constant pointer points to.
    pub fn at(pointer: Value, layout: Layout) -> Option<Self> {
        let (global, offset) = pointer.base_and_offset(layout);
        let leaves = global.initialiser()?.leaves(layout).into();
        Some(Self { layout, leaves, start: offset.try_into().ok()? })
    }

    /// The address this many bytes on.
    pub fn plus(&self, offset: usize) -> Self {
        Self { start: self.start + offset as u64, ..self.clone() }
    }

    fn leaf(&self, offset: usize) -> Option<(&Leaf, u64)> {
        let at = self.start + offset as u64;
        let after = self.leaves.partition_point(|(start, _)| *start <= at);
        let (start, leaf) = &self.leaves[after.checked_sub(1)?];
        Some((leaf, at - start))
    }

    /// One byte.
    pub fn u8(&self, offset: usize) -> Option<u8> {
        match self.leaf(offset)? {
            (Leaf::Bytes(bytes), within) => bytes.get(within as usize).copied(),
            (Leaf::Zeros(len), within) => (within < *len).then_some(0),
            _ => None,
        }
    }

    /// Some bytes.
    pub fn bytes(&self, offset: usize, len: usize) -> Option<Vec<u8>> {
        (offset..offset + len).map(|offset| self.u8(offset)).collect()
    }

    /// A little-endian integer of at most sixteen bytes.
    pub fn number(&self, offset: usize, len: usize) -> Option<u128> {
        let bytes = self.bytes(offset, len)?;
        Some(bytes.iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte)))
    }

    /// A `u32`.
    pub fn u32(&self, offset: usize) -> Option<u32> {
        self.number(offset, 4).map(|number| number as u32)
    }

    /// A `u64`.
    pub fn u64(&self, offset: usize) -> Option<u64> {
        self.number(offset, 8).map(|number| number as u64)
    }

    /// The global that a pointer points into, and how far.
    pub fn pointer(&self, offset: usize) -> Option<(Value, i64)> {
        match self.leaf(offset)? {
            (&Leaf::Pointer(global, addend), 0) => Some((global, addend)),
            _ => None,
        }
    }

    /// What a pointer points to.
    pub fn follow(&self, offset: usize) -> Option<Self> {
        let (global, addend) = self.pointer(offset)?;
        Some(Self::at(global, self.layout)?.plus(addend.try_into().ok()?))
    }

    /// The items of a `List<T>`, each read by `read`.
    pub fn list<T, R>(&self, offset: usize, read: impl Fn(Data) -> Option<R>) -> Option<Vec<R>> {
        let len = self.u64(offset + 8)? as usize;
        if len == 0 {
            return Some(Vec::new());
        }
        let first = self.follow(offset)?;
        (0..len).map(|index| read(first.plus(index * size_of::<T>()))).collect()
    }

    /// A `Text`.
    pub fn text(&self, offset: usize) -> Option<String> {
        String::from_utf8(self.list::<u8, _>(offset, |byte| byte.u8(0))?).ok()
    }
}
