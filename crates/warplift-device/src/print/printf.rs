//! What `gpu_printf!` expands to.

use warplift_abi::print::State;
pub use warplift_abi::printf::Value;

use super::Call;

/// Prints a template and its arguments from a kernel.
#[inline(never)]
pub fn send(values: &[Value<'_>]) {
    let mut call = Call::new();
    warplift_abi::printf::encode(values, |bytes| call.write(bytes));
    call.finish(State::Printf);
}

/// A type that is shown as itself where no conversion is named.
pub trait Plain<'a> {
    /// What is sent for it.
    fn value(self) -> Value<'a>;
}

macro_rules! plain {
    ($($($ty:ty),* => |$x:ident| $value:expr;)*) => {$($(
        impl<'a> Plain<'a> for $ty {
            #[inline(always)]
            fn value(self) -> Value<'a> {
                let $x = self;
                $value
            }
        }
    )*)*};
}

plain! {
    u8, u16, u32, u64, u128, usize => |x| Value::Natural(x as _);
    i8, i16, i32, i64, i128, isize => |x| {
        if x < 0 { Value::Negative(x.unsigned_abs() as _) } else { Value::Natural(x as _) }
    };
    f32 => |x| Value::F32(x);
    f64 => |x| Value::F64(x);
    &'a str => |x| Value::Text(x);
}

/// The argument of a `{}`. `split` gives its value if it is [`Plain`], and otherwise gives it back
/// to be cast to an integer, which is how a `bool`, a pointer or an enum is shown.
pub struct Argument<T>(pub T);

impl<'a, T: Plain<'a>> Argument<T> {
    /// Method lookup prefers this to [`Cast::split`] wherever it applies.
    #[inline(always)]
    pub fn split(self) -> (Option<Value<'a>>, u8) {
        (Some(self.0.value()), 0)
    }
}

/// The fallback of [`Argument::split`].
pub trait Cast<T> {
    /// No value, and the argument.
    fn split(self) -> (Option<Value<'static>>, T);
}

impl<T> Cast<T> for Argument<T> {
    #[inline(always)]
    fn split(self) -> (Option<Value<'static>>, T) {
        (None, self.0)
    }
}
