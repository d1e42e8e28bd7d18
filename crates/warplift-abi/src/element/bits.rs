//! Which bytes are valid values of a type, worked out from its parts while the program is built.

/// Facts about a type's bytes. Where one is unknown, it is taken to be the one that allows less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// Whether any bytes are a valid value.
    pub takes_any: bool,
    /// Whether all zeros are.
    pub takes_zero: bool,
    /// Whether a write that stops midway can leave an invalid value.
    pub can_tear: bool,
    /// Whether a value can have bytes that are not initialised.
    pub has_padding: bool,
}

impl Bits {
    /// Those of a number.
    pub const PLAIN: Self =
        Self { takes_any: true, takes_zero: true, can_tear: false, has_padding: false };

    /// Those of the struct or tuple `T`, from the size and the bits of each field.
    pub const fn record<T>(fields: &[(usize, Self)]) -> Self {
        let (mut bits, mut size, mut rest) = (Self::PLAIN, 0, fields);
        while let [(field_size, field), later @ ..] = rest {
            (bits, size, rest) = (bits.and(*field), size + *field_size, later);
        }
        if size == size_of::<T>() { bits } else { bits.with_padding() }
    }

    /// Those of the union `T`.
    pub const fn overlay<T>(fields: &[(usize, Self)]) -> Self {
        match fields {
            [] => Self::PLAIN,
            [field, later @ ..] => Self::record::<T>(&[*field]).and(Self::overlay::<T>(later)),
        }
    }

    /// Those of the enum `T`, whose layout Rust does not promise. Its fields add nothing.
    pub const fn choice<T>(_fields: &[(usize, Self)]) -> Self {
        Self::scalar::<T>().with_padding()
    }

    /// Those of a number with only some valid values.
    pub(super) const fn scalar<T>() -> Self {
        Self { takes_any: false, takes_zero: false, can_tear: size_of::<T>() > 1, ..Self::PLAIN }
    }

    pub(super) const fn with_zero(self) -> Self {
        Self { takes_zero: true, ..self }
    }

    pub(super) const fn with_padding(self) -> Self {
        Self { has_padding: true, ..self }
    }

    const fn and(self, other: Self) -> Self {
        Self {
            takes_any: self.takes_any && other.takes_any,
            takes_zero: self.takes_zero && other.takes_zero,
            can_tear: self.can_tear || other.can_tear,
            has_padding: self.has_padding || other.has_padding,
        }
    }

    /// For a `const` block, which then compiles only if zeros are a valid value.
    pub const fn require_zero(self) {
        assert!(
            self.takes_zero,
            "this type can't be zeroed, as it is or holds an enum, an `Option` or a `NonZero`: \
             give a value instead, with `DeviceBuffer::filled`, `fill`, `from_slice` or `new`"
        );
    }

    /// For a `const` block, which then compiles only if any bytes are a valid value.
    pub const fn require_any_bytes(self) {
        assert!(
            self.takes_any,
            "this needs a type for which any bytes are valid, and this one is or holds a `bool`, \
             a `char`, an enum, an `Option` or a `NonZero`: keep an integer, and convert it"
        );
    }

    /// For a `const` block, which then compiles only if these values may be used as the `target`'s,
    /// and meanwhile as themselves again.
    pub const fn require_cast_to(self, target: Self) {
        self.and(target).require_any_bytes();
        assert!(
            !self.has_padding,
            "a cast would make this type's padding readable: give that padding a field"
        );
    }
}
