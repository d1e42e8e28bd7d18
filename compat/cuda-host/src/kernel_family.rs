//! Chooses one of several compiled variants of a kernel for a problem, and remembers the choice.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::{self, Debug};

/// Gives a type a method for each of these fields.
macro_rules! accessors {
    ($($(#[$doc:meta])* $field:ident($($borrow:tt)?): $ty:ty;)*) => {$(
        $(#[$doc])*
        pub const fn $field(&self) -> $($borrow)? $ty {
            $($borrow)? self.$field
        }
    )*};
}

/// What a cache knows a family by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelFamilyId {
    name: &'static str,
    revision: u32,
}

impl KernelFamilyId {
    accessors! {
        /// The family's name.
        name(): &'static str;
        /// A number that its author raises to outdate cached choices.
        revision(): u32;
    }
}

impl fmt::Display for KernelFamilyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.revision)
    }
}

/// One member of a family.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelVariant<Id, Entry, Meta> {
    id: Id,
    entry: Entry,
    metadata: Meta,
}

impl<Id, Entry, Meta> KernelVariant<Id, Entry, Meta> {
    /// Puts one together.
    pub const fn new(id: Id, entry: Entry, metadata: Meta) -> Self {
        Self { id, entry, metadata }
    }

    /// Takes it apart.
    pub fn into_parts(self) -> (Id, Entry, Meta) {
        (self.id, self.entry, self.metadata)
    }

    accessors! {
        /// Its name within the family.
        id(&): Id;
        /// What launches it.
        entry(&): Entry;
        /// What problems and selectors judge it by.
        metadata(&): Meta;
    }
}

/// Why variants make no family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum KernelFamilyBuildError {
    #[error("a family needs a variant")]
    EmptyFamily,
    #[error("a family needs a name")]
    EmptyFamilyName,
    #[error("variants {first_index} and {duplicate_index} have one id")]
    DuplicateVariantId { first_index: usize, duplicate_index: usize },
}

/// A problem, which some variants can't solve.
pub trait KernelProblem<Variant> {
    /// Why one can't.
    type Rejection: Error + Send + Sync + 'static;
    /// Whether this one can.
    fn validate(&self, variant: &Variant) -> Result<(), Self::Rejection>;
}

/// Picks among the variants that can solve a problem. A closure is one.
pub trait KernelSelector<Problem, Variant, Id> {
    /// Why it could not.
    type Error: Error + Send + Sync + 'static;
    /// Picks one of `fit`, which is not empty.
    fn select(
        &mut self,
        of: KernelFamilyId,
        problem: &Problem,
        fit: &[&Variant],
    ) -> Result<Id, Self::Error>;
}

impl<P, V, Id, E: Error + Send + Sync + 'static, F> KernelSelector<P, V, Id> for F
where
    F: FnMut(KernelFamilyId, &P, &[&V]) -> Result<Id, E>,
{
    type Error = E;

    fn select(&mut self, of: KernelFamilyId, problem: &P, fit: &[&V]) -> Result<Id, E> {
        self(of, problem, fit)
    }
}

/// Remembers choices.
pub trait KernelSelectionCache<Problem, Id> {
    /// Why it could not.
    type Error: Error + Send + Sync + 'static;
    /// The choice for a problem, if there is one.
    fn lookup(&mut self, of: KernelFamilyId, problem: &Problem) -> Result<Option<Id>, Self::Error>;
    /// Keeps a choice.
    fn store(&mut self, of: KernelFamilyId, problem: &Problem, id: &Id) -> Result<(), Self::Error>;
}

/// The cache that forgets everything.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoKernelSelectionCache;

impl<P, Id> KernelSelectionCache<P, Id> for NoKernelSelectionCache {
    type Error = Infallible;

    fn lookup(&mut self, _: KernelFamilyId, _: &P) -> Result<Option<Id>, Infallible> {
        Ok(None)
    }

    fn store(&mut self, _: KernelFamilyId, _: &P, _: &Id) -> Result<(), Infallible> {
        Ok(())
    }
}

/// Who chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectionMode<Id> {
    /// The cache, or else the selector.
    Auto,
    /// The caller.
    Force(Id),
}

/// Who chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectionSource {
    /// The caller.
    Override,
    /// The cache.
    Cache,
    /// The selector.
    Selector,
}

impl fmt::Display for SelectionSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A choice.
#[derive(Debug)]
pub struct SelectedVariant<'a, Id, Entry, Meta> {
    variant: &'a KernelVariant<Id, Entry, Meta>,
    source: SelectionSource,
}

impl<Id, Entry, Meta> Copy for SelectedVariant<'_, Id, Entry, Meta> {}

impl<Id, Entry, Meta> Clone for SelectedVariant<'_, Id, Entry, Meta> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, Id, Entry, Meta> SelectedVariant<'a, Id, Entry, Meta> {
    accessors! {
        /// What was chosen.
        variant(): &'a KernelVariant<Id, Entry, Meta>;
        /// Who chose it.
        source(): SelectionSource;
    }
}

/// Why there is no choice. `R` is the problem's error, `S` the selector's and `C` the cache's.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum KernelSelectionError<Id: Debug, R: Error, S: Error, C: Error> {
    #[error("the family has no variant {id:?}")]
    UnknownForcedVariant { id: Id },
    #[error("{id:?} can't solve the problem: {rejection}")]
    IneligibleForcedVariant { id: Id, rejection: R },
    #[error("none of the {variant_count} variants of {family} can solve the problem")]
    NoEligibleVariants { family: KernelFamilyId, variant_count: usize },
    #[error("the selector failed: {0}")]
    SelectorFailed(S),
    #[error("the selector picked {id:?}, which the family lacks")]
    SelectorReturnedUnknownVariant { id: Id },
    #[error("the selector picked {id:?}, which can't solve the problem")]
    SelectorReturnedIneligibleVariant { id: Id },
    #[error("could not read the cache: {0}")]
    CacheLookupFailed(C),
    #[error("could not write the cache: {0}")]
    CacheStoreFailed(C),
}

/// The outcome of [`KernelFamily::select`] for a problem `P`, a selector `S` and a cache `C`.
pub type KernelSelectionResult<'a, Id, Entry, Meta, P, S, C> = Result<
    SelectedVariant<'a, Id, Entry, Meta>,
    KernelSelectionError<
        Id,
        <P as KernelProblem<KernelVariant<Id, Entry, Meta>>>::Rejection,
        <S as KernelSelector<P, KernelVariant<Id, Entry, Meta>, Id>>::Error,
        <C as KernelSelectionCache<P, Id>>::Error,
    >,
>;

/// `N` variants of one kernel.
#[derive(Clone, Debug)]
pub struct KernelFamily<Id, Entry, Meta, const N: usize> {
    id: KernelFamilyId,
    variants: [KernelVariant<Id, Entry, Meta>; N],
}

impl<Id: Eq, Entry, Meta, const N: usize> KernelFamily<Id, Entry, Meta, N> {
    /// A family, if it has a name and some variants, whose ids all differ.
    pub fn try_new(
        name: &'static str,
        revision: u32,
        variants: [KernelVariant<Id, Entry, Meta>; N],
    ) -> Result<Self, KernelFamilyBuildError> {
        let mut pairs = (0..N).flat_map(|later| (0..later).map(move |first| (first, later)));
        Err(match pairs.find(|&(first, later)| variants[first].id == variants[later].id) {
            _ if N == 0 => KernelFamilyBuildError::EmptyFamily,
            _ if name.trim().is_empty() => KernelFamilyBuildError::EmptyFamilyName,
            Some((first_index, duplicate_index)) => {
                KernelFamilyBuildError::DuplicateVariantId { first_index, duplicate_index }
            }
            None => return Ok(Self { id: KernelFamilyId { name, revision }, variants }),
        })
    }

    accessors! {
        /// What a cache knows it by.
        id(): KernelFamilyId;
        /// Its members, in order.
        variants(&): [KernelVariant<Id, Entry, Meta>; N];
    }

    /// The member with this id.
    pub fn get(&self, id: &Id) -> Option<&KernelVariant<Id, Entry, Meta>> {
        self.variants.iter().find(|variant| variant.id == *id)
    }

    /// Chooses a variant that can solve the problem. A cached one that can't is passed over.
    pub fn select<P, S, C>(
        &self,
        problem: &P,
        mode: SelectionMode<Id>,
        selector: &mut S,
        cache: &mut C,
    ) -> KernelSelectionResult<'_, Id, Entry, Meta, P, S, C>
    where
        Id: Debug,
        P: KernelProblem<KernelVariant<Id, Entry, Meta>>,
        S: KernelSelector<P, KernelVariant<Id, Entry, Meta>, Id>,
        C: KernelSelectionCache<P, Id>,
    {
        use KernelSelectionError::*;
        let judge =
            |id: &Id| self.get(id).map(|variant| problem.validate(variant).map(|()| variant));
        let chosen = |variant, source| Ok(SelectedVariant { variant, source });
        if let SelectionMode::Force(id) = mode {
            return match judge(&id) {
                Some(Ok(variant)) => chosen(variant, SelectionSource::Override),
                Some(Err(rejection)) => Err(IneligibleForcedVariant { id, rejection }),
                None => Err(UnknownForcedVariant { id }),
            };
        }
        let cached = cache.lookup(self.id, problem).map_err(CacheLookupFailed)?;
        if let Some(Ok(variant)) = cached.as_ref().and_then(judge) {
            return chosen(variant, SelectionSource::Cache);
        }
        let fit: Vec<_> =
            self.variants.iter().filter(|variant| problem.validate(variant).is_ok()).collect();
        if fit.is_empty() {
            return Err(NoEligibleVariants { family: self.id, variant_count: N });
        }
        let id = selector.select(self.id, problem, &fit).map_err(SelectorFailed)?;
        match judge(&id) {
            Some(Ok(variant)) => {
                cache.store(self.id, problem, &id).map_err(CacheStoreFailed)?;
                chosen(variant, SelectionSource::Selector)
            }
            Some(Err(_)) => Err(SelectorReturnedIneligibleVariant { id }),
            None => Err(SelectorReturnedUnknownVariant { id }),
        }
    }
}
