//! `kernels.ptx` as the compiler would list it, and launches of it as the macros would write them.

use std::sync::{Arc, LazyLock};

use warplift_abi::descriptor::Contract;
use warplift_abi::image::{self, Absent, Address, Module, Param, Relocation, Site, Static, Usage};
use warplift_runtime::__private::{self, Arg, Kernel};
use warplift_runtime::*;

pub const PTX: &str = include_str!("kernels.ptx");

/// The key of the constant `SCALE`.
pub const SCALE: u128 = 77;

/// A site that `first` and `second` reach, and one that only `second` does.
pub const SHARED_SITE: u64 = 11;
pub const OWN_SITE: u64 = 13;

pub const ONE_THREAD: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 4 };

pub fn kernel(name: &'static str) -> Kernel {
    let key = name.bytes().fold(0, |key, byte| key << 8 | u128::from(byte));
    Kernel { key, name, contract: Contract::NONE, requires: &[], params: &[] }
}

/// A struct whose layout the PTX knows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

pub fn address(offset: u32, writes: bool) -> Address {
    Address { offset, unless: Vec::new(), writes, keeps: false, is_view: false }
}

pub static MODULES: LazyLock<[Module; 1]> = LazyLock::new(|| {
    let value = |name: &str, size, usage| vec![Param { name: name.into(), size, align: 4, usage }];
    let slice = |name, usage| [value(name, 8, usage), value(name, 8, Usage::Plain)].concat();
    let listed = |name, params: &[Vec<Param>]| image::Kernel {
        key: kernel(name).key,
        entry: name.into(),
        path: format!("app::{name}"),
        caller: None,
        params: params.concat(),
        variants: Vec::new(),
        dependent_launch: false,
        tile_bytes: 0,
    };
    let followed = Usage::Addresses(vec![address(8, false)]);
    let merged = Usage::Addresses(vec![address(0, false), address(16, true)]);
    let output = || slice("output", Usage::Plain);
    let global = |path: &str, symbol: &str, size, writable| {
        let key = (symbol == "scale").then_some(SCALE);
        Static { path: path.into(), symbol: symbol.into(), key, size, writable }
    };
    let site = |number, line, kernels: &[u32]| Site {
        number,
        file: "src/café.rs".into(),
        line,
        column: 9,
        kernels: kernels.into(),
    };
    [Module {
        arch: "sm_75".into(),
        prints: false,
        parts: Vec::new(),
        tables: Vec::new(),
        stacks: Vec::new(),
        code: PTX.into(),
        assembly: Default::default(),
        kernels: vec![
            listed("first", &[slice("words", Usage::Cached)]),
            listed("second", &[slice("words", Usage::Cached)]),
            listed(
                "add",
                &[slice("input", Usage::Cached), output(), value("amount", 4, Usage::Plain)],
            ),
            listed("bump", &[slice("source", Usage::Cached), slice("target", Usage::Written)]),
            listed("follow", &[value("closure", 16, followed), output()]),
            listed("tick", &[]),
            listed("merge", &[value("views", 32, merged)]),
        ],
        absent: vec![Absent {
            key: kernel("modern").key,
            entry: "modern".into(),
            reason: "uses `redux_sync_add`, which needs sm_100".into(),
        }],
        statics: vec![
            global("app::a::COUNTER", "counter", 4, true),
            global("app::b::COUNTER", "other_counter", 4, true),
            global("app::TABLE", "table", 8, false),
            global("app::SCALE", "scale", 4, true),
        ],
        relocations: vec![Relocation {
            symbol: "step".into(),
            offset: 0,
            target: "table".into(),
            addend: 4,
        }],
        sites: vec![site(SHARED_SITE, 20, &[0, 1]), site(OWN_SITE, 30, &[1])],
        reports_panics: true,
    }]
});

pub fn load(context: &Arc<CudaContext>) -> Result<Arc<CudaModule>, DriverError> {
    // SAFETY: the listing describes the PTX.
    unsafe { __private::load_compiled(context, &*MODULES) }
}

pub struct Gpu {
    pub context: Arc<CudaContext>,
    pub stream: Arc<CudaStream>,
    pub module: Arc<CudaModule>,
}

impl Gpu {
    pub fn new() -> Self {
        Self::on(0)
    }

    pub fn on(ordinal: usize) -> Self {
        let context = CudaContext::new(ordinal).unwrap();
        Self { stream: context.default_stream(), module: load(&context).unwrap(), context }
    }

    /// A new context, whose listing is changed by `edit`.
    pub fn listed_as(edit: impl FnOnce(&mut Module)) -> Self {
        let modules = Box::leak(Box::new(MODULES.clone()));
        edit(&mut modules[0]);
        let context = CudaContext::new(0).unwrap();
        // SAFETY: each test keeps the listing true of the code.
        let module = unsafe { __private::load_compiled(&context, modules) }.unwrap();
        Self { stream: context.default_stream(), module, context }
    }

    /// The same context and module, with a stream of its own.
    pub fn other_stream(&self) -> Self {
        let stream = self.context.new_stream().unwrap();
        Self { stream, context: self.context.clone(), module: self.module.clone() }
    }

    pub fn upload<T: DeviceCopy>(&self, data: &[T]) -> DeviceBuffer<T> {
        DeviceBuffer::from_host(&self.stream, data).unwrap()
    }

    pub fn download<T: DeviceCopy>(&self, buffer: &DeviceBuffer<T>) -> Vec<T> {
        buffer.to_host_vec(&self.stream).unwrap()
    }

    pub fn checked<const N: usize>(
        &self,
        name: &'static str,
        config: LaunchConfig,
        args: [Arg<'_>; N],
    ) -> Result<(), LaunchContractError> {
        // SAFETY: each test passes its kernel's types, and a fault here hurts only a simulator.
        unsafe {
            __private::launch_checked(&self.module, kernel(name), &*self.stream, config, args)
        }
    }

    pub fn raw<const N: usize>(
        &self,
        name: &'static str,
        config: LaunchConfig,
        args: [Arg<'_>; N],
    ) -> Result<(), DriverError> {
        // SAFETY: as above.
        unsafe { __private::launch(&self.module, kernel(name), &*self.stream, config, args) }
    }

    pub fn add(&self, input: &DeviceBuffer<u32>, output: &mut DeviceBuffer<u32>, amount: u32) {
        let config = LaunchConfig::for_num_elems(output.len() as u32);
        let args =
            [Arg::shared(input), Arg::exclusive(output), Arg::value(&()), Arg::value(&amount)];
        self.checked("add", config, args).unwrap();
    }

    pub fn tick(&self) {
        self.checked("tick", ONE_THREAD, []).unwrap();
    }

    pub fn counter(&self) -> u32 {
        self.module.read_global("counter").unwrap()
    }
}
