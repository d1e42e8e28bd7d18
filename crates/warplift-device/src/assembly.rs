//! The types and constants behind `ptx_asm!`, which keeps each operand in a 64-bit slot.

/// A type that a register of the constraint `LETTER` can hold.
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit the constraint {LETTER}")]
pub trait Fits<const LETTER: char> {
    /// The slot that holds it.
    fn to_slot(self) -> u64;
    /// What a slot's low bits hold.
    fn from_slot(slot: u64) -> Self;
}

macro_rules! fits {
    ($($letter:literal: $(<$($generic:ident)?> $ty:ty),* = $to:expr, $from:expr;)*) => {$($(
        impl<$($generic)?> Fits<$letter> for $ty {
            #[inline(always)]
            fn to_slot(self) -> u64 {
                let to: fn(Self) -> u64 = $to;
                to(self)
            }

            #[inline(always)]
            fn from_slot(slot: u64) -> Self {
                let from: fn(u64) -> Self = $from;
                from(slot)
            }
        }
    )*)*};
}

fits! {
    'h': <> u16, <> i16 = |x| x as _, |x| x as _;
    'r': <> u32, <> i32 = |x| x as _, |x| x as _;
    'l': <> u64, <> i64, <> usize, <> isize, <T> *const T, <T> *mut T = |x| x as _, |x| x as _;
    'f': <> f32 = |x| x.to_bits().into(), |bits| f32::from_bits(bits as u32);
    'r': <> f32 = Fits::<'f'>::to_slot, Fits::<'f'>::from_slot;
    'd': <> f64 = f64::to_bits, f64::from_bits;
    'l': <> f64 = f64::to_bits, f64::from_bits;
}

/// A template put together while compiling, in a buffer of `N` bytes.
pub struct Joined<const N: usize>([u8; N], usize);

impl<const N: usize> Joined<N> {
    /// Joins parts that are, in turn, a piece of template and a user's string up to its NUL.
    pub const fn new(parts: &[&[u8]]) -> Self {
        let mut joined = Self([0; N], 0);
        let mut part = 0;
        while part < parts.len() {
            let mut rest = parts[part];
            while let [byte @ 1..=u8::MAX, after @ ..] = rest {
                assert!(byte.is_ascii(), "a `C` operand must be ASCII");
                let mut copies = if *byte == b'$' && part % 2 == 1 { 2 } else { 1 };
                while copies > 0 {
                    assert!(joined.1 < N, "the `C` operands add more than 4,096 bytes");
                    joined.0[joined.1] = *byte;
                    (joined.1, copies) = (joined.1 + 1, copies - 1);
                }
                rest = after;
            }
            part += 1;
        }
        joined
    }

    /// Joins pieces of template.
    pub(crate) const fn of(mut parts: &[&str]) -> Self {
        let mut joined = Self([0; N], 0);
        while let [part, later @ ..] = parts {
            let room = joined.0.split_at_mut(joined.1).1.split_at_mut(part.len()).0;
            room.copy_from_slice(part.as_bytes());
            (joined.1, parts) = (joined.1 + part.len(), later);
        }
        joined
    }

    /// The template.
    pub const fn text(&self) -> &str {
        match core::str::from_utf8(self.0.split_at(self.1).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}
