//! The steps from a sum to an element of the result.

use warplift::tile::{Accumulator, Number};

/// What a [`Product`](super::Product)'s methods have asked to be done to each sum, an `S`.
pub trait Epilogue<S>: Copy + Send + Sealed {
    /// What it gives, which is then converted to the result's type.
    type Value: Number;
    /// Whether it uses nothing but the sum, so that it can run on a whole tile.
    #[doc(hidden)]
    const IS_UNIFORM: bool;

    /// `index` is the batch, the row and the column.
    #[doc(hidden)]
    fn apply<O: Number>(&self, index: [usize; 3], sum: S, old: O) -> Self::Value;
}

/// Other crates can't name this.
pub trait Sealed {}

/// The sum itself.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

/// From [`Product::scale`](super::Product::scale).
#[derive(Clone, Copy, Debug)]
pub struct Scaled<E, V>(pub(super) E, pub(super) V);

/// From [`Product::accumulate`](super::Product::accumulate).
#[derive(Clone, Copy, Debug)]
pub struct Accumulated<E, V>(pub(super) E, pub(super) V);

/// From [`Product::map`](super::Product::map).
#[derive(Clone, Copy, Debug)]
pub struct Mapped<E, F, const D: usize>(pub(super) E, pub(super) F);

impl Sealed for Plain {}
impl<E, V> Sealed for Scaled<E, V> {}
impl<E, V> Sealed for Accumulated<E, V> {}
impl<E, F, const D: usize> Sealed for Mapped<E, F, D> {}

impl<S: Number> Epilogue<S> for Plain {
    type Value = S;
    const IS_UNIFORM: bool = true;

    #[inline(always)]
    fn apply<O: Number>(&self, _: [usize; 3], sum: S, _: O) -> S {
        sum
    }
}

impl<S, V: Accumulator, E: Epilogue<S, Value = V>> Epilogue<S> for Scaled<E, V> {
    type Value = V;
    const IS_UNIFORM: bool = E::IS_UNIFORM;

    #[inline(always)]
    fn apply<O: Number>(&self, index: [usize; 3], sum: S, old: O) -> V {
        self.0.apply(index, sum, old).times(self.1)
    }
}

impl<S, V: Accumulator, E: Epilogue<S, Value = V>> Epilogue<S> for Accumulated<E, V> {
    type Value = V;
    const IS_UNIFORM: bool = false;

    #[inline(always)]
    fn apply<O: Number>(&self, index: [usize; 3], sum: S, old: O) -> V {
        let value = self.0.apply(index, sum, old);
        if self.1 == V::default() { value } else { value.plus_product(self.1, old.cast()) }
    }
}

impl<S, V: Number, E: Epilogue<S>, F, const D: usize> Epilogue<S> for Mapped<E, F, D>
where
    F: Fn([usize; D], E::Value) -> V + Copy + Send,
{
    type Value = V;
    const IS_UNIFORM: bool = false;

    #[inline(always)]
    fn apply<O: Number>(&self, index: [usize; 3], sum: S, old: O) -> V {
        let own = *index.last_chunk().unwrap_or(&[0; D]);
        self.1(own, self.0.apply(index, sum, old))
    }
}
