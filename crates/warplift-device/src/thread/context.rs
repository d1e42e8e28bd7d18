//! The value by which a kernel proves that its launch contract was checked.

use core::marker::PhantomData;

use super::witness::Local;

/// Proof that the launch has the shape that `Domain` and `Coordinates` name.
///
/// `#[kernel(launch_context = name)]` puts a reference to one in `name`.
pub struct LaunchContext<
    'kernel,
    Domain = __internal::UnknownDomain,
    Coordinates = __internal::NativeCoordinates,
>(Local<'kernel>, PhantomData<fn(Domain, Coordinates)>);

/// How a kernel holds its [`LaunchContext`].
pub type LaunchContextRef<'kernel, Domain, Coordinates> =
    &'kernel LaunchContext<'kernel, Domain, Coordinates>;

/// The parameters of a [`LaunchContext`], which a helper names in order to take one.
pub mod __internal {
    use super::{LaunchContext, PhantomData};

    /// The kernel has no contract.
    pub enum UnknownDomain {}
    /// The launch extends along x alone.
    pub enum Domain1 {}
    /// The launch extends along x and y alone.
    pub enum Domain2 {}
    /// The launch may extend along every axis.
    pub enum Domain3 {}
    /// A thread's position in the grid may need more than 32 bits.
    pub enum NativeCoordinates {}
    /// A thread's position in the grid fits in 32 bits along each axis.
    pub enum U32Coordinates {}

    /// Makes a kernel's context.
    ///
    /// # Safety
    /// The running launch must be as `Domain` and `Coordinates` say.
    #[doc(hidden)]
    #[inline(always)]
    pub const unsafe fn make_kernel_scope<'kernel, Domain, Coordinates>()
    -> LaunchContext<'kernel, Domain, Coordinates> {
        LaunchContext(PhantomData, PhantomData)
    }
}
