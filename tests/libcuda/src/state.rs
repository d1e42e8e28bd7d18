//! Everything that the driver remembers, behind one lock, and the checks that all calls share.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use warplift_sim::{Device, Error, ErrorKind, Kernel, Module, Properties};

use crate::header::*;
use crate::pool::Pool;
use crate::stream::{Event, Job, Stream};

/// A call's outcome: nothing, or an error code.
pub type Outcome<T = ()> = Result<T, u32>;

/// Names a context, stream, event, module or function. None is ever used twice.
pub type Handle = usize;

/// The most devices that it can emulate.
pub const DEVICES: usize = 4;

/// How many it does.
pub static COUNT: LazyLock<usize> = LazyLock::new(|| {
    if std::env::var("WARPLIFT_TEST_DRIVER").is_ok_and(|name| name == "four") { DEVICES } else { 2 }
});

/// The stack that a new context gives each thread.
pub const FIRST_STACK: usize = 1024;

pub struct State {
    pub emulated: String,
    pub started: bool,
    /// The devices share one memory, as peers with unified addresses do.
    pub simulator: Device,
    /// How often each device's primary context is retained, and its flags.
    pub contexts: [(u32, u32); DEVICES],
    /// The stack of each context's threads, in bytes.
    pub stacks: [usize; DEVICES],
    pub pools: [Pool; DEVICES],
    pub poison: Option<u32>,
    /// Each device's default stream has the device's number.
    pub streams: BTreeMap<Handle, Stream>,
    pub events: Table<Event>,
    pub modules: Table<Module>,
    /// Each with its module.
    pub functions: Table<(Handle, Kernel)>,
    /// Sizes by address.
    pub device_memory: BTreeMap<u64, usize>,
    pub host_memory: BTreeMap<u64, usize>,
    pub managed_memory: BTreeMap<u64, usize>,
    /// Each device, and one whose memory it may use.
    pub peers: BTreeSet<(usize, usize)>,
    /// The work so far of each stream that is being captured, unless the capture is invalidated.
    pub captures: BTreeMap<Handle, Option<Vec<Job>>>,
    /// Each event that a capture has recorded and each stream that has joined one, with that capture's stream.
    pub captured: BTreeMap<Handle, Handle>,
    pub graphs: Table<Vec<Job>>,
    pub ready_graphs: Table<Vec<Job>>,
    pub mappings: warplift_sim::Mappings,
}

/// Live objects of one kind, each with its device.
pub struct Table<T>(pub BTreeMap<Handle, (usize, T)>);

pub fn new_handle() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(8, Relaxed)
}

impl<T> Table<T> {
    pub fn add(&mut self, device: usize, object: T) -> Handle {
        let handle = new_handle();
        self.0.insert(handle, (device, object));
        handle
    }

    /// An object that must belong to `device`.
    pub fn get(&mut self, handle: Handle, device: usize) -> &mut T {
        let (owner, object) = self.0.get_mut(&handle).expect("the handle is not a live one");
        assert_eq!(*owner, device, "the handle belongs to another context");
        object
    }
}

thread_local! {
    /// The device whose context is current.
    pub static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    let emulated = std::env::var("WARPLIFT_TEST_DRIVER").unwrap_or_default();
    let architecture = emulated.strip_prefix("sm_").map_or(90, |n| n.parse().expect("a number"));
    let mut properties = Properties::of(architecture).unwrap_or_default();
    properties.architecture = architecture;
    properties.ptxas = crate::toolkit::find_tool("ptxas");
    if emulated == "small" {
        properties.total_memory = 64 << 20;
    }
    Mutex::new(State {
        emulated,
        started: false,
        simulator: Device::new(properties),
        contexts: [(0, CU_CTX_MAP_HOST); DEVICES],
        stacks: [FIRST_STACK; DEVICES],
        pools: Default::default(),
        poison: None,
        streams: (0..DEVICES).map(|device| (device, Stream::new(device))).collect(),
        events: Table(BTreeMap::new()),
        modules: Table(BTreeMap::new()),
        functions: Table(BTreeMap::new()),
        device_memory: BTreeMap::new(),
        host_memory: BTreeMap::new(),
        managed_memory: BTreeMap::new(),
        peers: BTreeSet::new(),
        captures: BTreeMap::new(),
        captured: BTreeMap::new(),
        graphs: Table(BTreeMap::new()),
        ready_graphs: Table(BTreeMap::new()),
        mappings: Default::default(),
    })
});

/// Runs one call. A panic in it aborts, since the caller is `extern "C"`.
pub fn enter(name: &str, body: impl FnOnce(&mut State) -> Outcome) -> u32 {
    let mut state = STATE.lock().expect("a panic aborts");
    if state.emulated == "trace" {
        eprintln!("{name}");
    }
    let early = ["cuInit", "cuGetErrorString", "cuDriverGetVersion"];
    assert!(state.started || early.contains(&name), "{name} came before cuInit");
    body(&mut state).err().unwrap_or(0)
}

impl State {
    /// The release of CUDA, as in 12,040 for 12.4.
    pub fn version(&self) -> i32 {
        match &*self.emulated {
            "old" => 11_080,
            "new" => 13_000,
            _ if self.simulator.properties().architecture >= 100 => 13_000,
            _ => 12_000,
        }
    }

    /// Notes in the trace that a real driver could make the present call wait.
    pub fn may_block(&self, why: &str) {
        if self.emulated == "trace" {
            eprintln!("may block: {why}");
        }
    }

    /// The device of the calling thread's context, unless the process is poisoned.
    pub fn current(&self) -> Outcome<usize> {
        let device = CURRENT.get().expect("this thread has no current context");
        assert!(self.contexts[device].0 > 0, "this thread's context was released");
        self.poison.map_or(Ok(device), Err)
    }
}

/// The code that hardware gives for a failure.
pub fn code(error: Error) -> u32 {
    match error.kind() {
        ErrorKind::InvalidValue | ErrorKind::InvalidLaunch => CUDA_ERROR_INVALID_VALUE,
        ErrorKind::OutOfResources => CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        ErrorKind::InvalidCluster => CUDA_ERROR_INVALID_CLUSTER_SIZE,
        ErrorKind::GridTooLarge => CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        ErrorKind::OutOfMemory => CUDA_ERROR_OUT_OF_MEMORY,
        ErrorKind::NotFound => CUDA_ERROR_NOT_FOUND,
        ErrorKind::Trap => CUDA_ERROR_LAUNCH_FAILED,
        ErrorKind::AssertionFailed => CUDA_ERROR_ASSERT,
        kind => {
            // A bare code would leave whoever reads the failing test with nothing to go on.
            eprintln!("test driver: {error}");
            match kind {
                ErrorKind::InvalidPtx => CUDA_ERROR_INVALID_PTX,
                ErrorKind::IllegalAddress => CUDA_ERROR_ILLEGAL_ADDRESS,
                ErrorKind::MisalignedAddress => CUDA_ERROR_MISALIGNED_ADDRESS,
                ErrorKind::StackOverflow => CUDA_ERROR_HARDWARE_STACK_ERROR,
                ErrorKind::Deadlock => CUDA_ERROR_LAUNCH_TIMEOUT,
                _ => CUDA_ERROR_ILLEGAL_INSTRUCTION,
            }
        }
    }
}

/// Fails with `CUDA_ERROR_INVALID_VALUE` unless the condition holds.
pub fn valid(holds: bool) -> Outcome {
    if holds { Ok(()) } else { Err(CUDA_ERROR_INVALID_VALUE) }
}

/// Stores a call's result.
///
/// # Safety
/// `out` must be null or writable.
pub unsafe fn put<T>(out: *mut T, value: T) -> Outcome {
    valid(!out.is_null())?;
    // SAFETY: the caller's promise.
    unsafe { out.write(value) };
    Ok(())
}

/// Stores as much of a text as fits, and a NUL.
///
/// # Safety
/// `out` must be writable for `capacity` bytes.
pub unsafe fn put_text(out: *mut u8, capacity: usize, text: &str) -> Outcome {
    valid(!out.is_null() && capacity > 0)?;
    let len = text.len().min(capacity - 1);
    // SAFETY: the caller's promise.
    unsafe {
        out.copy_from(text.as_ptr(), len);
        put(out.add(len), 0)
    }
}
