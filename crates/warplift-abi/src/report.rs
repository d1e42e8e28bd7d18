//! The record in which a kernel tells the host of its panic.
//!
//! A trap poisons a GPU's context, so the record lies in host memory that is mapped to the device.
//! The device sends a message's primitive values raw and the host formats them, which keeps
//! formatting code, and its stack frame, out of kernels that merely could panic.

use crate::descriptor::numbered;

/// The device global that holds a [`Link`]. A module in which nothing can panic has none.
pub const LINK_SYMBOL: &str = "__warplift_v1_report";

/// How a module's kernels find the [`Report`]. The runtime writes it when it loads the module.
#[repr(C)]
pub struct Link {
    /// The device's address of a zeroed [`Report`], or 0 if the loader supplied none.
    pub report: u64,
    /// 0 until a thread claims the report, which only one does; then 1; and 2 once it is written.
    pub state: u32,
    /// Where a subgroup's lanes run in step, one more than the lane that claimed it.
    pub writer: u32,
}

/// The most words of a message. What does not fit is left out, and the report says so.
pub const MESSAGE_WORDS: usize = 1000;

/// The first panic in a module.
#[repr(C)]
pub struct Report {
    /// Set to 1 once the panic's place and thread are written.
    pub complete: u32,
    /// How many of `words` are used.
    pub len: u32,
    /// 1 if the message did not fit, or was never finished because writing it failed too.
    pub truncated: u32,
    /// The panicking thread's block.
    pub block: [u32; 3],
    /// The panicking thread.
    pub thread: [u32; 3],
    /// The number of the panic's site in the image, or 0 if a [`Token::Place`] gives its place.
    pub site: u64,
    /// The message: a [`Header`], its payload, the next header, and so on.
    pub words: [u64; MESSAGE_WORDS],
}

numbered! {
    /// A part of a message. Each says what its payload is.
    Token {
        /// One word, a length in bytes; then that much UTF-8, padded to whole words. The header's
        /// options apply as they do to a `str`.
        Text,
        /// As `Text`, but shown as `Debug` shows a `str`.
        QuotedText,
        /// Two words, the line and the column. The next token is the file, and no part of the
        /// message.
        Place,
        /// Two words, the index and the length: the whole message of a failed bounds check.
        Bounds,
        /// Two words, the low and high halves of a `u128`.
        Unsigned,
        /// Two words, the low and high halves of an `i128`.
        Signed,
        /// Two words: the bits of an `f32`, and nothing.
        F32,
        /// Two words: the bits of an `f64`, and nothing.
        F64,
        /// Two words: a `char`, and nothing.
        Char,
        /// Two words of nothing: the panic is a `gpu_assert!` with a message.
        Assertion,
    }
}

numbered! {
    /// The trait of `core::fmt` that shows a value.
    Style {
        /// `{}`
        Display,
        /// `{:?}`
        Debug,
        /// `{:x}`
        LowerHex,
        /// `{:X}`
        UpperHex,
        /// `{:o}`
        Octal,
        /// `{:b}`
        Binary,
        /// `{:e}`
        LowerExp,
        /// `{:E}`
        UpperExp,
    }
}

/// The options of one `{}`, in the bits that `core::fmt` keeps them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Options {
    /// The fill character in the low 21 bits, then the flags below.
    pub flags: u32,
    /// The width, if `WIDTH` is set.
    pub width: u16,
    /// The precision, if `PRECISION` is set.
    pub precision: u16,
}

impl Options {
    /// Masks the fill character.
    pub const FILL: u32 = (1 << 21) - 1;
    /// `{:+}`
    pub const PLUS: u32 = 1 << 21;
    /// `{:#}`
    pub const ALTERNATE: u32 = 1 << 23;
    /// `{:0}`
    pub const ZERO_PAD: u32 = 1 << 24;
    /// There is a width.
    pub const WIDTH: u32 = 1 << 27;
    /// There is a precision.
    pub const PRECISION: u32 = 1 << 28;
    /// Shifts to two bits: 0 for `<`, 1 for `>`, 2 for `^` and 3 for the type's own alignment.
    pub const ALIGN_SHIFT: u32 = 29;
    /// Those of a plain `{}`.
    pub const NONE: Self =
        Self { flags: ' ' as u32 | (3 << Self::ALIGN_SHIFT), width: 0, precision: 0 };
}

/// The two words before a token's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// What follows.
    pub token: Token,
    /// How to show it.
    pub style: Style,
    /// With which options.
    pub options: Options,
}

impl Header {
    /// Packs the header.
    #[inline(always)]
    pub const fn to_words(self) -> [u64; 2] {
        let Options { flags, width, precision } = self.options;
        [
            self.token as u64 | (self.style as u64) << 32,
            flags as u64 | (width as u64) << 32 | (precision as u64) << 48,
        ]
    }

    /// Unpacks a header, unless the words are none.
    pub fn from_words([kind, options]: [u64; 2]) -> Option<Self> {
        Some(Self {
            token: Token::from_number(kind as u32)?,
            style: Style::from_number((kind >> 32) as u32)?,
            options: Options {
                flags: options as u32,
                width: (options >> 32) as u16,
                precision: (options >> 48) as u16,
            },
        })
    }
}
