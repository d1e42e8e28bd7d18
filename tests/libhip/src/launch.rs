//! Modules, and launches of their kernels.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering::Relaxed;

use crate::code_object::{CodeObject, Kernel};
use crate::queue::{Work, enqueue};
use crate::*;

/// Runs a kernel, given its descriptor in the loaded code, the blocks and then the threads along each
/// axis, a block's whole shared memory, a thread's scratch memory, and the arguments.
pub type Emulator = unsafe extern "C" fn(u64, &[u32; 6], usize, usize, *const u8);

struct Module {
    start: *mut u8,
    symbols: HashMap<String, (u64, u64)>,
    functions: Vec<Function>,
}

struct Function {
    kernel: Kernel,
    descriptor: u64,
    /// The address of the module's link to its panic report.
    link: Option<u64>,
}

/// The arguments as the kernel will find them, and how many bytes those from the caller take.
///
/// # Safety
/// `params` must point to a pointer to each argument that is not hidden.
unsafe fn pack(kernel: &Kernel, shape: [u32; 6], params: *const *const u8) -> (Vec<u8>, usize) {
    let mut packed = vec![0; kernel.argument_bytes];
    let mut end = 0;
    for (index, argument) in kernel.arguments.iter().enumerate() {
        let along = |sizes: &[u32], axis: &str| u64::from(sizes["xyz".find(axis).unwrap()]);
        let hidden = match argument.kind.rsplit_once('_') {
            Some(("hidden_block_count", axis)) => along(&shape[..3], axis),
            Some(("hidden_group_size", axis)) => along(&shape[3..], axis),
            _ => 0,
        };
        let bytes = match argument.kind.starts_with("hidden_") {
            true => &hidden.to_le_bytes()[..argument.size],
            false => {
                end = argument.offset + argument.size;
                // SAFETY: the caller's promise.
                unsafe { std::slice::from_raw_parts(*params.add(index), argument.size) }
            }
        };
        packed[argument.offset..][..argument.size].copy_from_slice(bytes);
    }
    (packed, end)
}

exports! {
    fn hipModuleLoadData(out: *mut *mut Module, image: *const u8) {
        // The section headers come last.
        let headers = usize::from(image.add(60).cast::<u16>().read());
        let size = image.add(40).cast::<usize>().read() + 64 * headers;
        let object = CodeObject::new(std::slice::from_raw_parts(image, size));
        require(object.arch() == device::emulated(), hipErrorNoBinaryForGpu)?;
        let start = memory::allocate(object.loaded_bytes(), true)?;
        object.load(std::slice::from_raw_parts_mut(start, object.loaded_bytes()));
        let symbols = object.symbols();
        let address = |name: &str| symbols.get(name).map(|symbol| start as u64 + symbol.0);
        let function = |kernel: Kernel| {
            let descriptor = address(&format!("{}.kd", kernel.name)).expect("a kernel has a descriptor");
            Function { kernel, descriptor, link: address("__warplift_v1_report") }
        };
        let functions = object.kernels().into_iter().map(function).collect();
        give(out, Box::into_raw(Box::new(Module { start, symbols, functions })))
    }
    fn hipModuleUnload(module: *mut Module) {
        memory::free(Box::from_raw(module).start, true)
    }
    fn hipModuleGetGlobal(address: *mut u64, size: *mut u64, module: &Module, name: *const c_char) {
        let name = CStr::from_ptr(name).to_string_lossy();
        let &(offset, bytes) = module.symbols.get(&*name).ok_or(hipErrorNotFound)?;
        give(address, module.start as u64 + offset).and(give(size, bytes))
    }
    fn hipModuleGetFunction(out: *mut *const Function, module: &Module, name: *const c_char) {
        let name = CStr::from_ptr(name).to_string_lossy();
        give(out, module.functions.iter().find(|function| function.kernel.name == name).ok_or(hipErrorNotFound)?)
    }
    fn hipFuncGetAttribute(out: *mut i32, attribute: u32, function: &Function) {
        let Kernel { threads, shared_bytes, scratch_bytes, registers, .. } = function.kernel;
        let all = [threads, shared_bytes, 0, scratch_bytes, registers];
        give(out, *all.get(attribute as usize).ok_or(hipErrorInvalidValue)? as i32)
    }
    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(out: *mut i32, function: &Function, threads: i32, shared: usize) {
        let by_memory = device::SHARED_BYTES / (function.kernel.shared_bytes + shared).max(1);
        give(out, (2048 / threads).min(by_memory as i32))
    }
    fn hipModuleLaunchKernel(
        function: &Function, gx: u32, gy: u32, gz: u32, x: u32, y: u32, z: u32, dynamic: u32,
        stream: usize, params: *const *const u8, extra: usize
    ) {
        let (&Function { descriptor, link, ref kernel }, shape) = (function, [gx, gy, gz, x, y, z]);
        let shared = kernel.shared_bytes + dynamic as usize;
        require((x * y * z) as usize <= kernel.threads, hipErrorLaunchFailure)?;
        require(shared <= device::SHARED_BYTES && !shape.contains(&0) && extra == 0, hipErrorInvalidValue)?;
        let stack = if kernel.has_dynamic_stack { device::STACK.load(Relaxed) } else { 0 };
        let scratch = kernel.scratch_bytes.max(stack);
        let name = kernel.name.clone();
        let (packed, end) = pack(kernel, shape, params);
        enqueue(stream, Work::new(move || {
            let bytes: String = packed[..end].iter().map(|byte| format!("{byte:02x}")).collect();
            eprintln!("launch {name} {shape:?} shared {shared} scratch {scratch} arguments {bytes}");
            let emulator = libc::dlsym(libc::RTLD_DEFAULT, c"emulate_launch".as_ptr());
            if let Some(emulate) = std::mem::transmute::<*mut libc::c_void, Option<Emulator>>(emulator) {
                emulate(descriptor, &shape, shared, scratch, packed.as_ptr());
            } else if let Some(link) = link.filter(|_| std::env::var_os("WARPLIFT_TEST_HIP_PANICS").is_some()) {
                // Complete, with no message, in block (1, 0, 0) and thread (2, 0, 0).
                (link as *const *mut [u32; 9]).read().write([1, 0, 0, 1, 0, 0, 2, 0, 0]);
            }
        }))
    }
}
