//! Modules, their kernels, and launches.

use std::ffi::{CStr, c_char};
use std::slice;

use warplift_abi::image::ptx_version;
use warplift_sim::{Kernel, Module, Shape};

use crate::header::*;
use crate::state::{Handle, Outcome, State, code, put, put_text, valid};

impl State {
    fn module(&mut self, module: Handle) -> Outcome<&Module> {
        let device = self.current()?;
        Ok(self.modules.get(module, device))
    }

    pub(crate) fn kernel(&mut self, function: Handle) -> Outcome<Kernel> {
        let device = self.current()?;
        Ok(self.functions.get(function, device).1.clone())
    }

    /// Queues a launch, unless it is one that a driver refuses at once.
    ///
    /// # Safety
    /// `params` must point to a pointer to each parameter.
    pub(crate) unsafe fn launch(
        &mut self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        params: *const *const u8,
        extra: usize,
    ) -> Outcome {
        let kernel = self.kernel(function)?;
        kernel.check(&shape).map_err(code)?;
        valid(extra == 0 && (kernel.parameters().is_empty() || !params.is_null()))?;
        let arguments: Vec<_> = (kernel.parameters().iter().enumerate())
            // SAFETY: the caller's promise.
            .map(|(i, param)| unsafe { slice::from_raw_parts(*params.add(i), param.size) }.to_vec())
            .collect();
        self.enqueue(stream, move |_| {
            let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
            kernel.launch_as(&shape, &arguments)
        })
    }
}

calls! { state;
    fn cuModuleLoadDataEx(
        out: *mut Handle, image: *const c_char, count: u32, options: *const u32, values: *mut usize
    ) {
        let device = state.current()?;
        if state.version() < 12_030 {
            state.refuse_in_capture()?;
        }
        valid(!image.is_null())?;
        let (mut log, mut capacity) = (0, 0);
        for i in 0..count as usize {
            match *options.add(i) {
                CU_JIT_ERROR_LOG_BUFFER => log = *values.add(i),
                CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => capacity = *values.add(i),
                CU_JIT_GENERATE_DEBUG_INFO | CU_JIT_GENERATE_LINE_INFO => valid(*values.add(i) == 1)?,
                _ => return Err(CUDA_ERROR_INVALID_VALUE),
            }
        }
        if CStr::from_ptr(image).to_bytes().starts_with(b"\x7fELF") {
            // No machine code suits a simulator.
            return Err(CUDA_ERROR_NO_BINARY_FOR_GPU);
        }
        let ptx = CStr::from_ptr(image).to_string_lossy();
        let newest = if state.version() < 13_000 { (8, 0) } else { (9, 0) };
        if ptx_version(ptx.as_bytes()) > Some(newest) {
            return Err(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        }
        if state.emulated == "trace" {
            eprintln!("compiling {} bytes", ptx.len());
        }
        let module = Module::load(&state.simulator, &ptx).map_err(|error| {
            let _ = put_text(log as *mut u8, capacity, &error.to_string());
            CUDA_ERROR_INVALID_PTX
        })?;
        put(out, state.modules.add(device, module))
    }

    fn cuModuleUnload(module: Handle) {
        state.module(module)?;
        state.refuse_in_capture()?;
        state.modules.0.remove(&module);
        state.functions.0.retain(|_, (_, (owner, _))| *owner != module);
        Ok(())
    }

    fn cuModuleGetGlobal_v2(out: *mut u64, out_size: *mut u64, module: Handle, name: *const c_char) {
        let name = CStr::from_ptr(name).to_string_lossy();
        let (address, size) = state.module(module)?.global(&name).map_err(code)?;
        put(out, address).and(put(out_size, size))
    }

    fn cuModuleGetFunction(out: *mut Handle, module: Handle, name: *const c_char) {
        let name = CStr::from_ptr(name).to_string_lossy();
        let kernel = state.module(module)?.kernel(&name).map_err(code)?;
        let device = state.current()?;
        put(out, state.functions.add(device, (module, kernel)))
    }

    fn cuFuncGetAttribute(out: *mut u32, attribute: u32, function: Handle) {
        let kernel = state.kernel(function)?;
        let answer = match attribute {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => kernel.max_threads(),
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => kernel.static_shared_bytes(),
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => kernel.max_dynamic_shared_bytes(),
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => kernel.constant_bytes(),
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => kernel.local_bytes(),
            CU_FUNC_ATTRIBUTE_NUM_REGS => kernel.registers().unwrap_or(0),
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH..=CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH => {
                let axis = attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
                kernel.required_cluster().unwrap_or_default()[axis as usize]
            }
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        };
        put(out, answer)
    }

    fn cuFuncSetAttribute(function: Handle, attribute: u32, value: u32) {
        valid(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?;
        state.kernel(function)?.set_max_dynamic_shared_bytes(value).map_err(code)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        out: *mut u32, function: Handle, threads: u32, shared: usize
    ) {
        put(out, state.kernel(function)?.resident_blocks(threads, shared as u32))
    }

    fn cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        shared: u32, stream: Handle, params: *const *const u8, extra: usize
    ) {
        let shape = Shape::new([grid_x, grid_y, grid_z], [x, y, z], shared);
        state.launch(function, shape, stream, params, extra)
    }
}
