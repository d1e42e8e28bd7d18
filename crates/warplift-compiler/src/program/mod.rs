//! The device code, and the ways into it. Globals go by name, since handles do not outlive passes.

mod export;
mod kernel;
mod operation;

use std::collections::HashMap;

pub use export::Export;
pub use kernel::{Caller, Kernel, Param};
pub use operation::{Operation, RENDEZVOUS, Scope, Uniformity, tile_request};

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::llvm::{Kind, Linkage, Machine, Module, Value};
use crate::source::Sources;
use crate::target::Target;

/// Cleans up after inlining. `no-verify-fixpoint` is what LLVM's own pipelines use.
///
/// The branch that makes an `Option` can't be joined to the branch that matches it once it has been
/// speculated into a `select`.
pub const TIDY: &str = "sroa,early-cse<memssa>,simplifycfg<no-speculate-blocks>,\
    instcombine<no-verify-fixpoint>,simplifycfg<no-speculate-blocks>";

/// Begins the name of a constant that has no Rust path.
pub const ANONYMOUS: &str = "anonymous#";

/// Tags the functions of the prebuilt standard library, which are already optimised.
pub const PREBUILT: &str = "warplift-prebuilt";

/// Whether the runtime finds a global by its name, to tell it of memory on the host.
pub fn is_link(global: Value) -> bool {
    [warplift_abi::report::LINK_SYMBOL, warplift_abi::print::LINK_SYMBOL].contains(&&*global.name())
}

/// Tags the functions that cross, which keep their names.
pub const CROSSES: &str = "warplift-crosses";

/// Whether a global is a function that Rust and another language both know by its name.
pub fn crosses(global: Value) -> bool {
    global.kind() == Kind::Function && global.has_tag(CROSSES)
}

/// All the device code of one program, for one target. Whatever else a pass needs is an argument.
pub struct Program<'a> {
    pub module: Module,
    pub machine: Machine,
    pub target: &'static Target,
    pub sources: Sources<'a>,
    pub kernels: Vec<Kernel>,
    pub exports: Vec<Export>,
    /// The keys of the `#[constant]` statics.
    pub constants: HashMap<String, u128>,
    /// The device library's functions that passes call, by the names of their substitutions.
    pub helpers: HashMap<String, String>,
    /// The function that replaces each of these within a panic's message.
    pub message_writers: HashMap<String, String>,
}

impl<'a> Program<'a> {
    /// A program with no code.
    pub fn new(target: &'static Target, machine: Machine, sources: Sources<'a>) -> Self {
        let module = Module::new("warplift");
        machine.adopt(&module);
        Self {
            module,
            machine,
            target,
            sources,
            kernels: Vec::new(),
            exports: Vec::new(),
            constants: HashMap::new(),
            helpers: HashMap::new(),
            message_writers: HashMap::new(),
        }
    }

    /// The global of a name that a pass has kept.
    pub fn named(&self, name: &str) -> Value {
        self.module.global(name).expect("what is kept by name is never pruned")
    }

    /// The function of the device library that a pass asked for by this name, if it has one.
    pub fn helper(&self, name: &str) -> Option<Value> {
        self.helpers.get(name).map(|name| self.named(name))
    }

    /// The entries of one kernel: its variants, and then the general one.
    pub fn entries_of(&self, kernel: &Kernel) -> Vec<Value> {
        kernel.functions().map(|name| self.named(name)).collect()
    }

    /// Every entry.
    pub fn entries(&self) -> Vec<Value> {
        self.kernels_and_entries().map(|(_, entry)| entry).collect()
    }

    /// Every entry, with its kernel. A kernel with variants comes more than once.
    pub fn kernels_and_entries(&self) -> impl Iterator<Item = (&Kernel, Value)> {
        let kernels = self.kernels.iter();
        kernels
            .flat_map(move |kernel| kernel.functions().map(move |name| (kernel, self.named(name))))
    }

    /// The kernel that a function is an entry of.
    pub fn kernel_of(&self, function: Value) -> Option<&Kernel> {
        let name = function.name();
        self.kernels.iter().find(|kernel| kernel.functions().any(|entry| *entry == name))
    }

    /// The entries, and then the exports' functions.
    pub fn roots(&self) -> Vec<Value> {
        let exports = self.exports.iter().map(|export| self.named(&export.function));
        self.entries().into_iter().chain(exports).collect()
    }

    /// The names of the functions of other languages that it calls.
    pub fn imports(&self) -> Vec<String> {
        let is_import = |&function: &Value| function.is_declaration() && crosses(function);
        self.module.functions().filter(is_import).map(Value::name).collect()
    }

    /// The GPU operation that an instruction runs, if any.
    pub fn operation(&self, instruction: Value) -> Option<Operation> {
        Operation::of(instruction)
    }

    /// Whether the program's own source asks that a function stay a call.
    pub fn stays_a_call(&self, function: Value) -> bool {
        function.is_marked("noinline") && !self.sources.is_library(function)
    }

    /// Whether a call is one of the library's ways to panic.
    pub fn is_panic(&self, call: Value) -> bool {
        call.defined_callee()
            .is_some_and(|callee| callee.is_marked("noreturn") && self.sources.is_library(callee))
    }

    /// Runs a pipeline of LLVM's passes.
    pub fn run(&self, passes: &str) -> Result {
        self.machine.run(&self.module, passes)
    }

    /// Runs a pipeline of LLVM's function passes on one function.
    pub fn run_on(&self, function: Value, passes: &str) -> Result {
        self.machine.run_on(function, passes)
    }

    /// Inlines some calls, whatever their callees' attributes, and says whether there were any.
    pub fn inline(&self, calls: &[Value]) -> Result<bool> {
        let mut callers: Vec<_> = calls.iter().map(|call| call.function().name()).collect();
        callers.sort();
        callers.dedup();
        for call in calls {
            call.mark(&["alwaysinline"]);
        }
        if !calls.is_empty() {
            self.run("always-inline")?;
        }
        for caller in &callers {
            self.run_on(self.named(caller), TIDY)?;
        }
        Ok(!calls.is_empty())
    }

    /// Runs LLVM's verifier, which guards our own rewrites.
    pub fn verify(&self) -> Result {
        let broken = |why| Diagnostic::bug(format!("a pass left the program malformed: {why}"));
        Ok(self.module.verify().map_err(broken)?)
    }

    /// Deletes what no kernel reaches, and leaves the rest external.
    ///
    /// LLVM then assumes nothing of a global's other users. It changes no signature, keeps stores
    /// that only the host reads, and compiles a kernel alike whichever others are there.
    pub fn prune(&self) -> Result {
        let kernels = self.kernels.iter().flat_map(Kernel::functions);
        let kernels = kernels.chain(self.exports.iter().map(|export| &export.function));
        let writers = self.message_writers.values().chain(self.helpers.values());
        prune(&self.module, &self.machine, kernels.chain(self.constants.keys()).chain(writers))?;
        for global in self.module.defined_globals() {
            // Knowing what a function returns, LLVM would drop the call that was asked for.
            let opaque = global.kind() == Kind::Function && self.stays_a_call(global);
            global.set_linkage(if opaque { Linkage::Replaceable } else { Linkage::External });
        }
        Ok(())
    }
}

/// Deletes what `roots` do not reach, and leaves all but them internal.
pub fn prune<'a>(
    module: &Module,
    machine: &Machine,
    roots: impl Iterator<Item = &'a String>,
) -> Result {
    module.defined_globals().for_each(|global| global.set_linkage(Linkage::Internal));
    let roots = roots.filter_map(|name| module.global(name));
    roots.for_each(|root| root.set_linkage(Linkage::External));
    machine.run(module, "globaldce")
}
