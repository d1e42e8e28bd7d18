//! How a value leads to some of a parameter's bytes.

use std::ops::Range;

use warplift_abi::image::Tag;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Trail {
    pub bytes: Range<i64>,
    /// The pointers on the way, from the one nearest the bytes to the value itself. With none, the
    /// value holds the bytes.
    pub hops: Vec<Hop>,
    /// The field that is meant, if the value is a struct.
    pub field: Option<u32>,
    /// With any of these, no thread gets here.
    pub unless: Vec<Tag>,
    /// Whether the bytes have passed a view's mark.
    pub is_view: bool,
    /// Whether they have been in pieces smaller than a word.
    pub is_split: bool,
    /// Whether they may have changed places within a value.
    pub is_shifted: bool,
    /// Whether they have been in a static. Their uses may then be in a launch with other tags.
    pub is_kept: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hop {
    /// The first hop's offset in the parameter, or another's from the slot that holds the hop before.
    pub offset: Option<i64>,
    /// Whether it was found backwards, so that the slot's own source has yet to be followed.
    pub has_source: bool,
}

impl Trail {
    /// That of a pointer to memory where `size` bytes with this trail lie.
    pub fn stored(&self, size: i64, has_source: bool) -> Self {
        let own = if self.hops.is_empty() { self.bytes.clone() } else { 0..8 };
        let is_exact = own.end - own.start == size && self.field.is_none() && !self.is_shifted;
        let offset = is_exact.then_some(own.start);
        let hops = [&self.hops[..], &[Hop { offset, has_source }]].concat();
        Self { hops, field: None, ..self.clone() }
    }

    /// The part of a pointer's trail that lies within `size` bytes of it. A piece of a word counts,
    /// as LLVM copies an enum's pointer in pieces if another variant has narrower fields there.
    pub fn within(&self, size: Option<i64>) -> Option<Self> {
        let own = if self.hops.len() == 1 { self.bytes.clone() } else { 0..8 };
        let offset = self.hops.last()?.offset;
        let start = offset.map_or(own.start, |offset| offset.max(own.start));
        let end = offset
            .zip(size)
            .map_or(own.end, |(offset, size)| own.end.min(offset.saturating_add(size)));
        let bytes = if self.hops.len() == 1 { start..end } else { self.bytes.clone() };
        let len = size.unwrap_or(8).min(end - start);
        let is_split = self.is_split || self.hops.len() == 1 && len < 8;
        (len > 0).then(|| Self { bytes, is_split, ..self.clone() })
    }

    /// That of `size` bytes that are loaded through a pointer with this trail.
    pub fn loaded(&self, size: i64) -> Option<Self> {
        let mut trail = self.within(Some(size))?;
        trail.hops.pop();
        Some(trail)
    }

    /// Whether the value was found backwards, from a load.
    pub fn has_source(&self) -> bool {
        self.hops.last().is_some_and(|hop| hop.has_source)
    }

    /// That of the pointer, moved on by some bytes.
    pub fn moved(&self, by: Option<i64>) -> Self {
        let mut trail = self.clone();
        if let Some(hop) = trail.hops.last_mut() {
            hop.offset = hop.offset.zip(by).map(|(offset, by)| offset.wrapping_add(by));
        }
        trail
    }
}
