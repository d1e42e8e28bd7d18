//! Modules, their kernels' attributes, and launches.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::{Arc, Mutex};

use super::constants::*;
use super::{Native, handle, put, valid};
use crate::driver::ffi::*;
use crate::driver::{Handle, Occupancy, Resource, Shape, code};
use crate::error::Result;
use crate::streams::session::Session;
use crate::{CudaContext, CudaModule, DriverError, LaunchConfig, lock};

/// The modules that the runtime loaded for these calls, so that the program's own PTX reports its panics
/// and has its statics' pointers.
static MODULES: Mutex<BTreeMap<Handle, Arc<CudaModule>>> = Mutex::new(BTreeMap::new());

/// What a cubin and a fatbin start with.
const BINARIES: [&[u8]; 2] = [b"\x7fELF", b"\x50\xed\x55\xba"];

fn loaded(module: CUmodule) -> Option<Arc<CudaModule>> {
    lock(&MODULES).get(&(module as Handle)).cloned()
}

/// # Safety
/// `text` must be null, or a C string that lives for `'a`.
unsafe fn c_string<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    valid(!text.is_null()).map(|()| unsafe { CStr::from_ptr(text) })
}

/// # Safety
/// `out` must be null or writable.
unsafe fn load(
    out: *mut CUmodule,
    load: impl FnOnce(&Arc<CudaContext>) -> Result<Arc<CudaModule>>,
) -> Result<()> {
    let module = load(&CudaContext::of(Session::current()?)?)?;
    let handle = module.instance.parts.handle()?;
    // SAFETY: the caller's promise.
    unsafe { put(out, handle as CUmodule) }?;
    lock(&MODULES).insert(handle, module);
    Ok(())
}

/// # Safety
/// As for `cuLaunchKernel`, of which `cuda` is the driver's own form.
unsafe fn launch(
    cuda: &Native<'_>,
    function: CUfunction,
    shape: &Shape,
    stream: CUstream,
    params: *mut *mut c_void,
) -> Result<()> {
    let function = handle(function)?;
    let stream = stream as Handle;
    // SAFETY: the caller's promise.
    unsafe {
        Session::current()?.prepare_raw_launch(function, stream)?;
        cuda.or(&|driver| {
            let params = match driver.resource(function, Resource::Parameters)? {
                0 => &mut [],
                _ if params.is_null() => {
                    let why =
                        "this device takes a kernel's parameters as pointers, and not in `extra`";
                    return Err(DriverError::unsupported(why));
                }
                count => std::slice::from_raw_parts_mut(params, count as usize),
            };
            driver.launch(function, shape, stream, params)
        })
    }
}

calls! { cuda;
    /// Loads a file of PTX or, on an NVIDIA GPU, a cubin or fatbin.
    fn cuModuleLoad(module: *mut CUmodule, path: *const c_char) {
        let path = c_string(path)?.to_string_lossy();
        load(module, |context| context.load_module_from_file(&path))
    }

    /// The same from memory. PTX ends with a NUL.
    fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void) {
        let text = c_string(image.cast())?.to_bytes();
        if BINARIES.iter().any(|start| text.starts_with(start)) {
            return cuda.or(&|_| Err(DriverError::unsupported("only an NVIDIA GPU loads machine code")));
        }
        load(module, |context| context.load_module_from_image(text))
    }

    /// Unloads a module.
    fn cuModuleUnload(module: CUmodule) {
        let own = lock(&MODULES).remove(&(module as Handle));
        own.map_or_else(|| cuda.or(&|_| Err(DriverError(code::INVALID_HANDLE))), |_| Ok(()))
    }

    /// Stores a kernel, by its name in the PTX.
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char) {
        let name = c_string(name)?;
        match loaded(module) {
            Some(module) => put(function, module.load_function(&name.to_string_lossy())?.cu_function()),
            None => cuda.or(&|driver| put(function, driver.function(handle(module)?, name)?.0 as CUfunction)),
        }
    }

    /// Stores a static's address and size. Either pointer can be null.
    fn cuModuleGetGlobal_v2(address: *mut CUdeviceptr, bytes: *mut usize, module: CUmodule, name: *const c_char) {
        let name = c_string(name)?;
        let found = match loaded(module) {
            Some(module) => module.get_global(&name.to_string_lossy())?,
            None => Session::current()?.call(|driver| driver.global(handle(module)?, name))?,
        };
        let _ = (put(address, found.0), put(bytes, found.1));
        Ok(())
    }

    /// Stores one of a kernel's properties. An emulated device knows its threads, registers and memory.
    fn cuFuncGetAttribute(value: *mut c_int, which: CUfunction_attribute, function: CUfunction) {
        cuda.or(&|driver| {
            let resource = match which {
                CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => Resource::MaxThreads,
                CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => Resource::StaticShared,
                CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => Resource::ConstantBytes,
                CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => Resource::LocalBytes,
                CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_NUM_REGS => Resource::Registers,
                CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => Resource::DynamicShared,
                _ => return Err(DriverError::unsupported(format_args!("this device has no function attribute {which}"))),
            };
            put(value, driver.resource(handle(function)?, resource)? as c_int)
        })
    }

    /// Sets a kernel's limit on dynamic shared memory, or a hint that an emulated device has no use for.
    fn cuFuncSetAttribute(function: CUfunction, which: CUfunction_attribute, value: c_int) {
        cuda.or(&|driver| match which {
            CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                valid(value >= 0)?;
                driver.allow_dynamic_shared(handle(function)?, value as u32)
            }
            CUfunction_attribute_enum_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                valid((-1..=100).contains(&value))
            }
            _ => Err(DriverError::unsupported(format_args!("this device can't set function attribute {which}"))),
        })
    }

    /// Says how a kernel would share out L1 and shared memory. It is a hint.
    fn cuFuncSetCacheConfig(function: CUfunction, config: CUfunc_cache) {
        cuda.or(&|_| valid(config <= CUfunc_cache_enum_CU_FUNC_CACHE_PREFER_EQUAL))
    }

    /// Stores how many such blocks one multiprocessor holds at once.
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: CUfunction, threads: c_int, dynamic_shared: usize
    ) {
        cuda.or(&|driver| {
            valid(threads > 0)?;
            let shared = dynamic_shared.try_into().unwrap_or(u32::MAX);
            let shape = shape([1, 1, 1, threads as u32, 1, 1, shared], false);
            put(blocks, driver.occupancy(handle(function)?, Occupancy::BlocksPerMultiprocessor, &shape)? as c_int)
        })
    }

    /// Queues a kernel, on an NVIDIA GPU or the simulator. Only the GPU takes parameters in `extra`.
    fn cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, x: c_uint, y: c_uint, z: c_uint,
        shared: c_uint, stream: CUstream, params: *mut *mut c_void, extra: *mut *mut c_void
    ) {
        launch(&cuda, function, &shape([grid_x, grid_y, grid_z, x, y, z, shared], false), stream, params)
    }

    /// The same for a kernel whose blocks are all resident at once.
    fn cuLaunchCooperativeKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, x: c_uint, y: c_uint, z: c_uint,
        shared: c_uint, stream: CUstream, params: *mut *mut c_void
    ) {
        launch(&cuda, function, &shape([grid_x, grid_y, grid_z, x, y, z, shared], true), stream, params)
    }
}

fn shape(
    [grid_x, grid_y, grid_z, x, y, z, shared_mem_bytes]: [u32; 7],
    cooperative: bool,
) -> Shape {
    let config =
        LaunchConfig { grid_dim: (grid_x, grid_y, grid_z), block_dim: (x, y, z), shared_mem_bytes };
    Shape::new(config, None, cooperative)
}
