//! One loaded copy of some device code: its kernels and its statics.

use std::any::Any;
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use warplift_abi::image::{Absent, Kernel, Module, Static};

use super::condition::Condition;
use super::parts::Parts;
use super::selection;
use crate::driver::{Handle, Needs, Shape, code, embedded, host_function};
use crate::error::{Result, intern};
use crate::streams::context::LoadedCode;
use crate::streams::ordering::Users;
use crate::streams::session::Session;
use crate::{CudaContext, DriverError, lock};

/// A kernel of an [`Instance`].
#[derive(Debug)]
pub(crate) struct Function {
    pub handle: Handle,
    pub entry: &'static str,
    pub needs: Needs,
    /// What the image says of it, unless the code is foreign.
    pub listed: Option<&'static Kernel>,
    /// The variants that a launch may run in its place. Each is loaded when it is first chosen.
    pub variants: Vec<(Condition, OnceLock<Arc<Function>>)>,
    /// If it is a variant, how many reciprocals it takes after the listed parameters.
    pub reciprocals: usize,
    /// The dynamic shared memory that its tiles take. Users see it as static.
    pub tile_bytes: u32,
    /// The most dynamic shared memory that a launch may have now, with that of its tiles.
    pub dynamic_shared: AtomicU32,
    /// The threads in a block of a launch that names none, once that is worked out.
    pub auto_threads: OnceLock<u32>,
    /// Whether its raw handle was given out, so that it may be launched without our knowing.
    pub escaped: AtomicBool,
}

impl Function {
    /// Its shared memory, apart from what a launch asks for.
    #[inline]
    pub fn fixed_shared(&self) -> u32 {
        self.needs.static_shared + self.tile_bytes
    }

    /// The shape that the driver is given for a launch.
    #[inline]
    pub fn with_tiles(&self, mut shape: Shape) -> Shape {
        let bytes = &mut shape.config.shared_mem_bytes;
        *bytes = bytes.saturating_add(self.tile_bytes);
        shape
    }
}

pub(crate) struct Instance {
    pub session: Arc<Session>,
    pub parts: Parts,
    /// What the compiler said of the code, unless it is foreign.
    pub listing: Option<&'static Module>,
    /// The program's kernels, sorted by key. In foreign code their entry names are looked up.
    by_key: Vec<(&'static Kernel, OnceLock<Arc<Function>>)>,
    by_name: Mutex<BTreeMap<String, Arc<Function>>>,
    /// Held while a kernel's limit of dynamic shared memory is raised.
    raising: Mutex<()>,
    /// The streams that read or set the `#[constant]`s, if there are any.
    pub constants: Option<Arc<Mutex<Users>>>,
}

impl LoadedCode for Instance {
    fn session(&self) -> &Arc<Session> {
        &self.session
    }

    fn prints(&self) -> bool {
        self.parts.prints()
    }

    fn listing(&self) -> Option<&'static Module> {
        self.listing
    }
}

impl Instance {
    /// As [`compiled`](Self::compiled), but a context loads each image only once.
    pub fn cached(context: &CudaContext, modules: &'static [Module]) -> Result<Arc<Self>> {
        host_function::refuse()?;
        let code: Arc<dyn Any + Send + Sync> =
            match lock(&context.loaded).entry(modules.as_ptr().addr()) {
                Entry::Occupied(loaded) => loaded.get().clone(),
                Entry::Vacant(place) => place.insert(Self::compiled(context, modules)?).clone(),
            };
        Ok(code.downcast().expect("only instances are kept there"))
    }

    /// The module of an image that best suits the device, among those that the driver can read.
    pub fn compiled(context: &CudaContext, modules: &'static [Module]) -> Result<Arc<Self>> {
        let load = |listing: &'static Module| {
            let whole = |code| Parts::whole(context, Some(listing), code);
            // Machine code saves compiling, if the driver takes it.
            let binary =
                modules.iter().find(|other| other.is_machine_code() && other.arch == listing.arch);
            let parts = match binary.map(|binary| whole(&binary.code)) {
                Some(Ok(parts)) => parts,
                _ if listing.parts.is_empty() => whole(&listing.code)?,
                _ => Parts::lazy(context, listing),
            };
            Ok(Self::new(context, parts, Some(listing), std::slice::from_ref(listing)))
        };
        let mut outcomes =
            selection::suitable(modules, &context.session.properties.arch)?.into_iter().map(load);
        let is_too_new = |outcome: &Result<_>| {
            outcome.as_ref().is_err_and(DriverError::is_unsupported_ptx_version)
        };
        let best = outcomes.next().expect("at least one is suitable");
        if is_too_new(&best) {
            outcomes.find(|outcome| !is_too_new(outcome)).unwrap_or(best)
        } else {
            best
        }
    }

    /// Loads code that is not the program's own.
    pub fn foreign(context: &CudaContext, code: &[u8]) -> Result<Arc<Self>> {
        let parts = Parts::whole(context, None, code)?;
        Ok(Self::new(context, parts, None, embedded::modules().unwrap_or_default()))
    }

    fn new(
        context: &CudaContext,
        parts: Parts,
        listing: Option<&'static Module>,
        known: &'static [Module],
    ) -> Arc<Self> {
        let kernels = known.iter().flat_map(|module| &module.kernels);
        let mut by_key: Vec<_> = kernels.map(|kernel| (kernel, OnceLock::new())).collect();
        by_key.sort_unstable_by_key(|(kernel, _)| kernel.key);
        by_key.dedup_by_key(|(kernel, _)| kernel.key);
        let mut statics = listing.iter().flat_map(|listing| &listing.statics);
        let constants = statics.any(|listed| listed.key.is_some()).then(Arc::default);
        let session = context.session.clone();
        Arc::new(Self {
            session,
            parts,
            listing,
            by_key,
            by_name: Mutex::default(),
            raising: Mutex::default(),
            constants,
        })
    }

    /// The listed static with this symbol, or this Rust path, or a path that ends in it.
    pub fn find_static(&self, name: &str) -> Result<Option<&'static Static>> {
        let statics = self.listing.map_or(&[][..], |listing| &listing.statics);
        let suffix = format!("::{name}");
        let tests: [&dyn Fn(&Static) -> bool; 3] =
            [&|s| s.symbol == name, &|s| s.path == name, &|s| s.path.ends_with(&suffix)];
        for test in tests {
            match statics.iter().filter(|s| test(s)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                ref several => {
                    let name_of = |s: &&Static| format!("`{}` (`{}` in the PTX)", s.path, s.symbol);
                    let names = several.iter().map(name_of).collect::<Vec<_>>().join(" or ");
                    return Err(DriverError::not_found(format_args!("`{name}` could be {names}")));
                }
            }
        }
        Ok(None)
    }

    /// Runs `then` on a kernel of the program. After the first time, finding it allocates nothing.
    #[inline]
    pub fn with_kernel<T>(
        &self,
        key: u128,
        name: &str,
        then: impl FnOnce(&Arc<Function>) -> T,
    ) -> Result<T> {
        let Ok(index) = self.by_key.binary_search_by_key(&key, |(kernel, _)| kernel.key) else {
            return self.unlisted(key, name).map(|function| then(&function));
        };
        let (kernel, cached) = &self.by_key[index];
        if let Some(function) = cached.get() {
            return Ok(then(function));
        }
        let function = self.function(&kernel.entry)?;
        Ok(then(cached.get_or_init(|| function)))
    }

    #[cold]
    fn unlisted(&self, key: u128, name: &str) -> Result<Arc<Function>> {
        self.refuse_absent(|absent| absent.key == key)?;
        match self.listing {
            // A kernel of that name would be some other kernel.
            Some(_) => Err(DriverError::not_found(format_args!(
                "the kernel `{name}` is not among those that `cargo warplift` compiled for this program"
            ))),
            None => self.function(name),
        }
    }

    /// Fails if the kernel was left out of this module because it needs another target or architecture.
    fn refuse_absent(&self, wanted: impl Fn(&&Absent) -> bool) -> Result<()> {
        let absent = self.listing.and_then(|listing| listing.absent.iter().find(wanted));
        let Some(Absent { entry, reason, .. }) = absent else { return Ok(()) };
        let device = &self.session.properties.arch;
        Err(DriverError::detailed(
            code::NO_BINARY_FOR_GPU,
            format_args!(
                "the kernel `{entry}` {reason}, and was not built for this device (the device is {device})"
            ),
        ))
    }

    /// A kernel by its name in the code.
    pub fn function(&self, entry: &str) -> Result<Arc<Function>> {
        host_function::refuse()?;
        let mut by_name = lock(&self.by_name);
        if let Some(function) = by_name.get(entry) {
            return Ok(function.clone());
        }
        self.refuse_absent(|absent| absent.entry == entry)?;
        let found = self.parts.function(entry);
        let (handle, needs) =
            found.map_err(|error| error.during(format_args!("loading the kernel `{entry}`")))?;
        let stacks = self.listing.map_or(&[][..], |listing| &listing.stacks);
        if let Some(stack) = stacks.iter().find(|stack| stack.entry == entry) {
            self.session.grow_stack(stack.bytes as usize).map_err(|error| {
                error.during(format_args!(
                    "giving each thread of `{entry}` {} bytes of stack \
                     (`CudaContext::set_stack_size` can choose less)",
                    stack.bytes
                ))
            })?;
        }
        let kernels = self.listing.map_or(&[][..], |listing| &listing.kernels);
        let listed = kernels.iter().find(|kernel| kernel.entries().any(|name| name == entry));
        let general = listed.filter(|kernel| kernel.entry == entry);
        let variants = general.into_iter().flat_map(|kernel| &kernel.variants);
        let own = listed.and_then(|kernel| kernel.variants.iter().find(|own| own.entry == entry));
        let function = Arc::new(Function {
            auto_threads: OnceLock::new(),
            handle,
            entry: intern(entry),
            needs,
            listed,
            variants: variants.map(|variant| (Condition::new(variant), OnceLock::new())).collect(),
            reciprocals: own.map_or(0, |variant| variant.divisors.len()),
            tile_bytes: listed.map_or(0, |kernel| kernel.tile_bytes),
            dynamic_shared: needs.dynamic_shared.into(),
            escaped: false.into(),
        });
        by_name.insert(entry.into(), function.clone());
        Ok(function)
    }

    /// Lets launches of one of our functions ask for this much dynamic shared memory.
    #[inline]
    pub fn allow_dynamic_shared(&self, function: &Function, bytes: u32) -> Result<()> {
        let bytes = bytes.saturating_add(function.tile_bytes);
        let allowed = || bytes <= function.dynamic_shared.load(Ordering::Acquire);
        if allowed() {
            return Ok(());
        }
        // Under a lock, so that a thread which wants less never lowers the limit.
        let _raising = lock(&self.raising);
        if !allowed() {
            // SAFETY: the function lives as long as `self`.
            let raised = self
                .session
                .call(|driver| unsafe { driver.allow_dynamic_shared(function.handle, bytes) });
            raised.map_err(|error| {
                let entry = function.entry;
                error
                    .during(format_args!("giving `{entry}` {bytes} bytes of dynamic shared memory"))
            })?;
            function.dynamic_shared.store(bytes, Ordering::Release);
        }
        Ok(())
    }
}
