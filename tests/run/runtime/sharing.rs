//! The driver loads each kernel as its own module. Kernels must still share statics, constants and
//! function pointers.

use std::ffi::c_void;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use warplift::ConstantMemory;
use warplift::prelude::*;

use crate::harness::{Outcome, line};

const ONE: LaunchConfig = line(1, 1, 0);

pub trait Rule: Send + Sync {
    fn apply(&self, x: u32) -> u32;
    /// The next rule's code is reachable only from the kernel that made this one.
    fn next(&self) -> Box<dyn Rule>;
}

struct Add(u32);
struct Times(u32);

impl Rule for Add {
    fn apply(&self, x: u32) -> u32 {
        x + self.0
    }

    fn next(&self) -> Box<dyn Rule> {
        Box::new(Times(self.0))
    }
}

impl Rule for Times {
    fn apply(&self, x: u32) -> u32 {
        x * self.0
    }

    fn next(&self) -> Box<dyn Rule> {
        Box::new(Self(self.0 + 1))
    }
}

static RULE: OnceLock<Box<dyn Rule>> = OnceLock::new();
type Function = fn(u32) -> u32;

/// Small enough to be copied in registers.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Several([Function; 8]);

trait Holder: Send {
    fn slot(&mut self) -> &mut Option<Function>;
}

impl Holder for Option<Function> {
    fn slot(&mut self) -> &mut Option<Function> {
        self
    }
}

static SEVERAL: Mutex<Option<Several>> = Mutex::new(None);
static HOLDER: Mutex<Option<Box<dyn Holder>>> = Mutex::new(None);
static TEXT: &[u8] = b"shared";
static TABLE: [u32; 3] = [31, 28, 31];
static SEEN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

struct OneBased(*const u32);
// SAFETY: it points to an immutable static.
unsafe impl Sync for OneBased {}
static BEFORE: [OneBased; 2] = [OneBased(TABLE.as_ptr().wrapping_sub(1)), OneBased(TABLE.as_ptr())];

fn give(mut out: DisjointSlice<u32>, value: u32) {
    *out.get_mut(thread::index_1d()).unwrap() = value;
}

#[cuda_module]
mod kernels {
    use super::*;

    #[constant]
    static GAIN: ConstantMemory<u32> = ConstantMemory::new(2);
    #[constant]
    static TRIM: ConstantMemory<u32> = ConstantMemory::new(3);
    static KNOBS: [&ConstantMemory<u32>; 1] = [&TRIM];

    #[kernel]
    pub fn make_rule(amount: u32) {
        RULE.get_or_init(|| Box::new(Add(amount)));
    }

    #[kernel]
    pub fn apply_rules(x: u32, out: DisjointSlice<u32>) {
        let rule = RULE.get().unwrap();
        give(out, rule.next().apply(rule.apply(x)));
    }

    #[kernel]
    pub fn make_holder(at: usize) {
        let mut several = Several([|x| x + 1; 8]);
        several.0[at] = |x| x + 2;
        *SEVERAL.lock().unwrap() = Some(several);
        *HOLDER.lock().unwrap() = Some(Box::new(None));
    }

    #[kernel]
    pub fn fill_holder() {
        *HOLDER.lock().unwrap().as_mut().unwrap().slot() = Some(|x| x * 10);
    }

    #[kernel]
    pub fn call_held(at: usize, out: DisjointSlice<u32>) {
        let held = HOLDER.lock().unwrap().as_mut().unwrap().slot().unwrap();
        give(out, held(SEVERAL.lock().unwrap().unwrap().0[at](1)));
    }

    #[kernel]
    pub fn leave_function(mut out: DisjointSlice<usize>) {
        *out.get_mut(thread::index_1d()).unwrap() = u32::isqrt as fn(u32) -> u32 as usize;
    }

    #[kernel]
    pub unsafe fn call_function(functions: &[usize], out: DisjointSlice<u32>) {
        // SAFETY: the caller passes what `leave_function` wrote.
        give(out, unsafe { std::mem::transmute::<usize, fn(u32) -> u32>(functions[0]) }(1024));
    }

    #[kernel]
    pub fn note_addresses() {
        SEEN[0].store(TABLE.as_ptr().addr(), Relaxed);
        SEEN[1].store(TEXT.as_ptr().addr(), Relaxed);
    }

    #[kernel]
    pub fn compare_addresses(out: DisjointSlice<u32>) {
        let here = [TABLE.as_ptr().addr(), black_box(&TEXT).as_ptr().addr()];
        give(out, (SEEN.each_ref().map(|seen| seen.load(Relaxed)) == here).into());
    }

    #[kernel]
    pub fn count_from_one(table: usize, out: DisjointSlice<u32>) {
        // SAFETY: both pointers are at most one element before the table.
        give(out, unsafe { *BEFORE[table].0.wrapping_add(2) });
    }

    #[kernel]
    pub fn gain_once(out: DisjointSlice<u32>) {
        give(out, GAIN.get());
    }

    #[kernel]
    pub fn gain_twice(out: DisjointSlice<u32>) {
        give(out, 2 * GAIN.get());
    }

    #[kernel]
    pub fn trim_by_pointer(out: DisjointSlice<u32>) {
        let knob = black_box(&KNOBS)[0];
        give(out, knob.get() + 100 * u32::from(std::ptr::eq(knob, &TRIM)));
    }

    /// The remaining names are reserved in PTX.
    #[kernel]
    pub fn function_name(out: DisjointSlice<u32>) {
        give(out, 1);
    }

    #[kernel]
    pub fn inlined_at() {}

    #[kernel]
    #[allow(non_snake_case)]
    pub fn A7() {}

    #[kernel]
    pub fn __cuda_syscall() {}
}

struct Fixture {
    stream: std::sync::Arc<CudaStream>,
    kernels: kernels::LoadedModule,
}

impl Fixture {
    fn new() -> Outcome<Self> {
        let ctx = CudaContext::new(0)?;
        Ok(Self { stream: ctx.default_stream(), kernels: kernels::load(&ctx)? })
    }

    /// What a launch writes to its one output.
    fn result<E: std::fmt::Debug>(
        &self,
        launch: impl FnOnce(&mut DeviceBuffer<u32>) -> Result<(), E>,
    ) -> u32 {
        let mut out = DeviceBuffer::zeroed(&self.stream, 1).unwrap();
        launch(&mut out).unwrap();
        out.to_host_vec(&self.stream).unwrap()[0]
    }
}

#[test]
fn a_trait_object_goes_from_one_kernel_to_another() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    kernels.make_rule_checked(stream, ONE, 5)?;
    assert_eq!(fixture.result(|out| kernels.apply_rules_checked(stream, ONE, 2, out)), 35);
    Ok(())
}

#[test]
fn function_pointers_go_through_copies_and_other_kernels_methods() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    kernels.make_holder_checked(stream, ONE, 3)?;
    kernels.fill_holder_checked(stream, ONE)?;
    let call = |at| fixture.result(|out| kernels.call_held_checked(stream, ONE, at, out));
    assert_eq!([0, 3].map(call), [20, 30]);
    Ok(())
}

#[test]
fn a_function_pointer_goes_through_a_buffer() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    let mut functions = DeviceBuffer::zeroed(stream, 1)?;
    kernels.leave_function_checked(stream, ONE, &mut functions)?;
    // SAFETY: as the kernel asks.
    let root = fixture.result(|out| unsafe { kernels.call_function(stream, ONE, &functions, out) });
    assert_eq!(root, 32);
    Ok(())
}

#[test]
fn a_static_and_what_it_points_to_have_one_address() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    kernels.note_addresses_checked(stream, ONE)?;
    assert_eq!(fixture.result(|out| kernels.compare_addresses_checked(stream, ONE, out)), 1);
    Ok(())
}

#[test]
fn a_static_can_point_before_another() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    let read =
        |table| fixture.result(|out| kernels.count_from_one_checked(stream, ONE, table, out));
    assert_eq!([0, 1].map(read), [28, 31]);
    Ok(())
}

#[test]
fn a_constant_reaches_kernels_that_load_before_and_after_it_is_set() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    let once = || fixture.result(|out| kernels.gain_once_checked(stream, ONE, out));
    let twice = || fixture.result(|out| kernels.gain_twice_checked(stream, ONE, out));
    assert_eq!(once(), 2);
    kernels.set_gain(stream, &5)?;
    assert_eq!((once(), twice()), (5, 10));
    // SAFETY: it is a `u32`, and no other thread has this context.
    unsafe { kernels.as_cuda_module().write_global("GAIN", &6_u32) }?;
    assert_eq!((once(), twice()), (6, 12));
    kernels.set_trim(stream, &9)?;
    assert_eq!(fixture.result(|out| kernels.trim_by_pointer_checked(stream, ONE, out)), 109);
    Ok(())
}

#[test]
fn a_constant_can_be_written_by_its_address() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    let module = kernels.as_cuda_module();
    let once = || fixture.result(|out| kernels.gain_once_checked(stream, ONE, out));
    assert_eq!(once(), 2);
    let (address, size) = module.get_global("GAIN")?;
    let function = module.load_function("gain_twice")?;
    let twice_by_handle = |out: &mut DeviceBuffer<u32>| {
        let mut words = [out.cu_deviceptr(), 1];
        let params = &mut words.each_mut().map(|word| std::ptr::from_mut(word).cast::<c_void>());
        // SAFETY: the parameters are a slice of one element.
        unsafe {
            let (function, stream) = (function.cu_function(), stream.cu_stream());
            warplift::launch_kernel(function, (1, 1, 1), (1, 1, 1), 0, stream, params)
        }
    };
    for gain in [7_u32, 8] {
        // SAFETY: both sides are a `u32`.
        unsafe {
            module.copy_bytes_to_device_global_sync(address, (&raw const gain).cast(), size)
        }?;
        assert_eq!((fixture.result(twice_by_handle), once()), (2 * gain, gain));
    }
    // SAFETY: the handle is only looked at.
    assert!(!unsafe { module.cu_module() }.is_null());
    Ok(())
}

#[test]
fn a_kernel_can_have_any_name() -> Outcome {
    let fixture @ Fixture { stream, kernels } = &Fixture::new()?;
    assert_eq!(fixture.result(|out| kernels.function_name_checked(stream, ONE, out)), 1);
    Ok(())
}
