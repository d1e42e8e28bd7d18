//! `llc` writes four bytes for an `i24`, and OpenCL takes every access to be aligned to its size. This
//! loads, stores, copies and fills in pieces that are whole, legal and aligned.

use super::Body;
use super::pointers::Place;
use super::values::{is_float, parts, scalars, width};
use crate::emit::spirv::code::word;
use crate::emit::spirv::integers::Number;
use crate::llvm::{Opcode, Relation, Type, TypeKind, Value};

/// A copy or a fill of more pieces than this is a loop.
const MOST_PIECES: usize = 16;

/// What an instruction says of the memory that it accesses.
#[derive(Clone, Copy)]
pub struct Access {
    pub align: u64,
    pub volatile: bool,
}

impl Access {
    /// One that is not volatile.
    pub fn aligned(align: u64) -> Self {
        Self { align, volatile: false }
    }

    /// Says the same of a load or a store of the piece at this offset.
    fn describe(self, piece: Value, at: u64) -> Value {
        piece.set_volatile(self.volatile);
        piece.aligned(1 << (at | self.align).trailing_zeros())
    }
}

/// The offset and the size of each piece of some bytes that lie at `start` in aligned memory.
fn pieces(start: u64, size: u64, align: u64) -> impl Iterator<Item = (u64, u64)> {
    let piece = move |at: u64| {
        let left = (start + size).checked_sub(at).filter(|&left| left != 0)?;
        Some((at, 1 << (at | align | 8).trailing_zeros().min(left.ilog2())))
    };
    std::iter::successors(piece(start), move |&(at, size)| piece(at + size))
}

/// The integer that a vector is in memory, if its lanes are not whole bytes.
fn packed(ty: Type) -> Option<Type> {
    let TypeKind::Vector(element, lanes) = ty.kind() else { return None };
    width(element).filter(|bits| bits % 8 != 0).map(|bits| Type::int(bits * lanes))
}

impl Body<'_> {
    /// Translates a load or a store that is not atomic.
    pub(super) fn access(&self, access: Value) -> Option<Vec<Number>> {
        let how = Access { align: access.alignment().into(), volatile: access.is_volatile() };
        if access.opcode() == Opcode::Load {
            return self.load(self.place(access.operand(0))?, access.ty(), 0, how);
        }
        let value = access.operand(0);
        let place = self.place(access.operand(1))?;
        let mut ty = value.ty();
        let mut numbers = self.numbers(value)?;
        if let Some(integer) = packed(ty) {
            (ty, numbers) = (integer, self.reinterpret(&numbers, &[integer])?);
        }
        for ((offset, _), number) in self.offsets(ty, 0)?.into_iter().zip(&numbers) {
            self.store(place, number, offset, how);
        }
        Some(Vec::new())
    }

    /// Where each scalar of a type lies.
    fn offsets(&self, ty: Type, start: u64) -> Option<Vec<(u64, Type)>> {
        let Some(parts) = parts(ty) else { return Some(vec![(start, ty)]) };
        let mut all = Vec::new();
        for (part, index) in parts.into_iter().zip(0..) {
            let offset = match ty.is_vector() {
                true => width(part)
                    .filter(|bits| bits % 8 == 0)
                    .map(|bits| i64::from(bits / 8) * index)?,
                false => self.source.program.module.layout().part(ty, index)?.1,
            };
            all.extend(self.offsets(part, start + offset as u64)?);
        }
        Some(all)
    }

    pub(super) fn load(
        &self,
        place: Place,
        ty: Type,
        start: u64,
        how: Access,
    ) -> Option<Vec<Number>> {
        if let Some(integer) = packed(ty) {
            return self.reinterpret(&self.load(place, integer, start, how)?, &scalars(ty));
        }
        let read = |ty: Type, at: u64| {
            Number::from(how.describe(self.code.load(ty, self.pointer(place, at)), at))
        };
        let scalar = |(offset, ty): (u64, Type)| {
            let bits = width(ty)?;
            let pieces: Vec<_> = pieces(offset, bits.div_ceil(8).into(), how.align).collect();
            if is_float(ty) && pieces.len() == 1 {
                return Some(read(ty, offset));
            }
            let pieces: Vec<_> =
                pieces.into_iter().map(|(at, size)| read(Type::int(size as u32 * 8), at)).collect();
            self.reinterpret(&[self.code.fit(&self.code.join(&pieces), bits, false)], &[ty])?.pop()
        };
        self.offsets(ty, start)?.into_iter().map(scalar).collect()
    }

    fn store(&self, place: Place, number: &Number, start: u64, how: Access) {
        let code = &self.code;
        let size = u64::from(number.bits.div_ceil(8));
        for (at, len) in pieces(start, size, how.align) {
            let piece = match len * 8 == number.bits.into() {
                true => number.clone(),
                false => code.slice(&code.to_bits(number), (at - start) as u32 * 8, len as u32 * 8),
            };
            how.describe(code.store(piece.only(), self.pointer(place, at)), at);
        }
    }

    /// Copies bytes between places that may overlap.
    pub(super) fn copy(&self, to: Place, from: Place, len: Value, how: Access) -> Option<()> {
        let copy = |to, from, pieces: &[(u64, u64)], how| {
            let load =
                |&(at, size): &(u64, u64)| self.load(from, Type::int(size as u32 * 8), at, how);
            let loaded: Vec<_> = pieces.iter().filter_map(load).flatten().collect();
            for (&(at, _), number) in pieces.iter().zip(&loaded) {
                self.store(to, number, at, how);
            }
        };
        match few_pieces(len, how.align) {
            Some(pieces) => copy(to, from, &pieces, how),
            None => {
                let backwards =
                    self.code.is(self.address(to), Relation::Greater, self.address(from));
                self.each_piece(len, how.align, backwards, |at, size| {
                    let how = Access { align: size, ..how };
                    copy(self.advance(to, at), self.advance(from, at), &[(0, size)], how);
                });
            }
        }
        Some(())
    }

    pub(super) fn fill_bytes(&self, to: Place, byte: &Number, len: Value, how: Access) {
        let pattern = |size: u64| {
            let bits = size as u32 * 8;
            let ones = Number::of_words(bits, &[u64::MAX / 255], 0);
            self.code.compute(Opcode::Mul, &self.code.fit(byte, bits, false), &ones)
        };
        match few_pieces(len, how.align) {
            Some(pieces) => {
                pieces.into_iter().for_each(|(at, size)| self.store(to, &pattern(size), at, how))
            }
            None => self.each_piece(len, how.align, Type::int(1).zero(), |at, size| {
                self.store(self.advance(to, at), &pattern(size), 0, Access { align: size, ..how });
            }),
        }
    }

    /// Loops over the offsets of equal pieces, whose size `visit` is told too.
    fn each_piece(&self, len: Value, align: u64, backwards: Value, visit: impl FnOnce(Value, u64)) {
        let code = &self.code;
        let size = 1 << (len.as_int().unwrap_or(1) as u64 | align | 8).trailing_zeros();
        let after = code.new_block();
        code.leave_if(code.equal(len, word(0)), after);
        code.repeat(&[word(0)], |done| {
            let next = code.op(Opcode::Add, done[0], word(size));
            visit(code.pick(backwards, code.op(Opcode::Sub, len, next), done[0]), size);
            (vec![next], code.is(next, Relation::Less, len))
        });
        code.jump(after);
        code.continue_in(after);
    }
}

fn few_pieces(len: Value, align: u64) -> Option<Vec<(u64, u64)>> {
    let pieces: Vec<_> = pieces(0, len.as_int()? as u64, align).take(MOST_PIECES + 1).collect();
    (pieces.len() <= MOST_PIECES).then_some(pieces)
}

#[cfg(test)]
mod tests {
    #[test]
    fn pieces_are_aligned_and_cover_just_their_bytes() {
        let pieces = |start, size, align| super::pieces(start, size, align).collect::<Vec<_>>();
        assert_eq!(pieces(0, 3, 4), [(0, 2), (2, 1)]);
        assert_eq!(pieces(4, 16, 16), [(4, 4), (8, 8), (16, 4)]);
        assert_eq!(pieces(0, 4, 2), [(0, 2), (2, 2)]);
        assert_eq!(pieces(8, 0, 8), []);
    }
}
