//! What the image says of each kernel: its entries, and what it does with its parameters.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::predicate::{Invalid, MAX_TERMS, Predicate, Term};

/// One kernel instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The [`key_bits`](crate::descriptor::key_bits) that the host knows it by.
    pub key: u128,
    /// The entry that suits every launch, by its name in the code. Other loaders launch this one.
    pub entry: String,
    /// Its Rust path, with generic arguments.
    pub path: String,
    /// For a kernel of an iterator or an algorithm, the user's call, which messages show for the path.
    pub caller: Option<String>,
    /// What a launch passes, in order. Zero-sized values are left out.
    pub params: Vec<Param>,
    /// A launch runs the first of these whose predicate holds, or else `entry`.
    pub variants: Vec<Variant>,
    /// Whether each of its entries begins by waiting for the kernel before it, and so may be started early.
    pub dependent_launch: bool,
    /// The dynamic shared memory that its tiles take, which a launch adds to what it was asked for.
    pub tile_bytes: u32,
}

/// A version of a kernel for only some of its launches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// Its name in the code.
    pub entry: String,
    /// The launches in which it does what the kernel's own entry does.
    pub predicate: Predicate<Vec<Term>>,
    /// Numbers that it divides by. It takes the kernel's parameters, and then the
    /// [`reciprocal`](Self::reciprocal) of each of these. A launch in which one has no value can't run it.
    pub divisors: Vec<Predicate<Vec<Term>>>,
}

impl Variant {
    /// The most divisors.
    pub const MOST_DIVISORS: usize = 6;
    /// The most parameters of a kernel whose variant has divisors.
    pub const MOST_PARAMS: usize = 58;

    /// A multiplier in the low half, and a shift in the high half. For any 32-bit `n`, the quotient is
    /// `(n + (n * multiplier >> 32)) >> shift`. This is the method of Granlund and Montgomery.
    #[inline]
    pub fn reciprocal(divisor: u32) -> u64 {
        let divisor = u64::from(divisor.max(1));
        let power = divisor.next_power_of_two();
        u64::from(power.trailing_zeros()) << 32 | (((power - divisor) << 32) / divisor + 1)
    }

    /// Its predicate, and then its divisors.
    pub fn expressions(&self) -> impl Iterator<Item = &Predicate<Vec<Term>>> {
        [&self.predicate].into_iter().chain(&self.divisors)
    }
}

impl Kernel {
    /// The names of its variants and of its own entry, in the order that a launch tries them.
    pub fn entries(&self) -> impl Iterator<Item = &String> {
        self.variants.iter().map(|variant| &variant.entry).chain([&self.entry])
    }

    /// What messages call it.
    pub fn title(&self) -> &str {
        self.caller.as_deref().unwrap_or(&self.path)
    }

    /// Checks the predicates of its variants.
    pub fn validate(&self) -> Result<(), Invalid> {
        let param_size = |index| self.params.get(index).map(|param: &Param| param.size);
        self.variants.iter().try_for_each(|variant| {
            let has_room = self.params.len() <= Variant::MOST_PARAMS;
            let terms: usize = variant.expressions().map(|terms| terms.0.len()).sum();
            if terms > MAX_TERMS
                || variant.divisors.len() > usize::from(has_room) * Variant::MOST_DIVISORS
            {
                return Err(Invalid::TooLong);
            }
            variant.expressions().try_for_each(|terms| terms.validate(param_size))
        })
    }
}

/// A kernel that a module leaves out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Absent {
    /// The key that the host knows it by.
    pub key: u128,
    /// Its name in the modules that have it.
    pub entry: String,
    /// Why, as what follows its name in a sentence: "is marked for nvptx".
    pub reason: String,
}

/// The stack that suits an entry which recurses or calls through a pointer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    /// Its name in the code.
    pub entry: String,
    /// The size for each thread.
    pub bytes: u64,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// The name of the Rust parameter that it comes from.
    pub name: String,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// What the compiler found that the kernel does with it.
    pub usage: Usage,
}

/// What a kernel does with a parameter, as far as a launch must know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Usage {
    /// Nothing that a launch must know.
    Plain,
    /// It is a slice that is read through the read-only cache, so nothing may write to it.
    Cached,
    /// It is a `&[T]` that the kernel writes to all the same, by a cast.
    Written,
    /// It is a block of bytes, and the kernel may use some of its words as addresses.
    Addresses(Vec<Address>),
}

/// One use of a parameter's word as an address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// The word's offset in the parameter.
    pub offset: u32,
    /// If any of these holds, no thread gets to the use. The word may then be an enum's stale payload.
    pub unless: Vec<Tag>,
    /// Whether the use may write through it.
    pub writes: bool,
    /// Whether it may get to a static, where a later launch could find it.
    pub keeps: bool,
    /// Whether the kernel uses it only as a view's pointer, which is never the host's address.
    pub is_view: bool,
}

/// That an integer in a parameter has one of some small values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tag {
    /// The integer's offset.
    pub offset: u32,
    /// Its size in bytes, at most 8.
    pub size: u8,
    /// The values.
    pub values: Vec<u8>,
}
