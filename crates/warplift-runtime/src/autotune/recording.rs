//! One candidate's work as a graph, which tells what it runs and writes before anything has run.

use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;

use warplift_abi::image::Module;
use warplift_abi::print;

use crate::streams::trial;
use crate::{CudaGraph, CudaStream, DriverError};

pub(super) struct Recording {
    /// The candidate's place in its list.
    pub index: usize,
    pub graph: CudaGraph,
}

impl Recording {
    pub fn new<E: From<DriverError>>(
        stream: &CudaStream,
        index: usize,
        launch: impl FnOnce(&CudaStream) -> Result<(), E>,
    ) -> Result<Self, E> {
        let record = |capture: &CudaStream| trial::confine(&capture.queue, || launch(capture));
        Ok(Self { index, graph: stream.context().capture(record)? })
    }

    /// Each entry that it launches, unless that is foreign, and its module.
    fn kernels(&self) -> impl Iterator<Item = (&'static Module, &'static str)> {
        let kernels = self.graph.resources.kernels.iter();
        kernels.filter_map(|(code, entry)| Some((code.listing()?, *entry)))
    }

    /// Feeds `hasher` the code of its kernels, whichever variants this shape runs.
    pub fn hash_code(&self, hasher: &mut impl Hasher) {
        for (module, entry) in self.kernels() {
            let mut kernels = module.kernels.iter();
            let kernel = kernels.find(|kernel| kernel.entries().any(|name| name == entry));
            kernel.and_then(|kernel| module.code_of(&kernel.entry)).hash(hasher);
        }
    }

    /// Why a run of it can't be undone by putting its buffers back, if that is so.
    pub fn lasting_effect(&self) -> Option<String> {
        let resources = &self.graph.resources;
        if resources.has_raw_work {
            return Some("it runs foreign code or another library's".into());
        }
        if resources.is_outdated.load(Relaxed) {
            return Some("a kernel has kept one of its buffers".into());
        }
        self.kernels().find_map(|(module, entry)| {
            if module.prints && may_use(module, entry, print::LINK_SYMBOL) {
                return Some(format!("`{entry}` may print"));
            }
            let mut mutable = module.statics.iter().filter(|own| own.writable && own.key.is_none());
            let used = mutable.find(|own| may_use(module, entry, &own.symbol))?;
            Some(format!("`{entry}` may change the static `{}`", used.path))
        })
    }
}

/// Whether a kernel may reach a variable. One that another points to has the same home as that one.
fn may_use(module: &Module, entry: &str, variable: &str) -> bool {
    let Some(own) = module.home_of(entry) else { return true };
    let part = &module.parts[own];
    let others = part.imports.iter().chain(&part.copies).filter_map(|used| module.home_of(used));
    let home = module.home_of(variable);
    others.chain([own]).any(|reached| Some(reached) == home)
}
