//! Modules, their kernels, and launches.

use std::ffi::{CStr, c_char};
use std::slice;

use warplift_sim::{Kernel, Module};

use crate::header::*;
use crate::state::{Handle, Outcome, State, code, put, put_text, valid};

impl State {
    fn module(&mut self, module: Handle) -> Outcome<&Module> {
        let device = self.current()?;
        Ok(self.modules.get(module, device))
    }

    fn kernel(&mut self, function: Handle) -> Outcome<Kernel> {
        let device = self.current()?;
        Ok(self.functions.get(function, device).1.clone())
    }

    fn max_threads(&self, kernel: &Kernel) -> u32 {
        let most = self.simulator.properties().max_threads_per_block;
        let bound = kernel.required_block().or(kernel.max_block());
        bound.map_or(most, |[x, y, z]| most.min(x * y * z))
    }

    /// What a driver refuses before it queues a launch.
    fn check_sizes(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        shared: u32,
    ) -> Outcome {
        let device = self.simulator.properties();
        let within =
            |sizes: [u32; 3], most: [u32; 3]| (0..3).all(|i| (1..=most[i]).contains(&sizes[i]));
        valid(within(grid, device.max_grid) && within(block, device.max_block))?;
        valid(block.iter().product::<u32>() <= self.max_threads(kernel))?;
        valid(kernel.required_block().is_none_or(|required| required == block))?;
        valid(shared <= kernel.max_dynamic_shared_bytes())
    }
}

calls! { state;
    fn cuModuleLoadDataEx(
        out: *mut Handle, image: *const c_char, count: u32, options: *const u32, values: *mut usize
    ) {
        let device = state.current()?;
        valid(!image.is_null())?;
        let (mut log, mut capacity) = (0, 0);
        for i in 0..count as usize {
            match *options.add(i) {
                CU_JIT_ERROR_LOG_BUFFER => log = *values.add(i),
                CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => capacity = *values.add(i),
                _ => return Err(CUDA_ERROR_INVALID_VALUE),
            }
        }
        let ptx = CStr::from_ptr(image).to_string_lossy();
        let module = Module::load(&state.simulator, &ptx).map_err(|error| {
            let _ = put_text(log as *mut u8, capacity, &error.to_string());
            CUDA_ERROR_INVALID_PTX
        })?;
        let handle = state.new_handle();
        state.modules.0.insert(handle, (device, module));
        put(out, handle)
    }

    fn cuModuleUnload(module: Handle) {
        state.module(module)?;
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
        let (device, handle) = (state.current()?, state.new_handle());
        state.functions.0.insert(handle, (device, (module, kernel)));
        put(out, handle)
    }

    fn cuFuncGetAttribute(out: *mut u32, attribute: u32, function: Handle) {
        let kernel = state.kernel(function)?;
        let answer = match attribute {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => state.max_threads(&kernel),
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => kernel.static_shared_bytes(),
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => kernel.max_dynamic_shared_bytes(),
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES..=CU_FUNC_ATTRIBUTE_NUM_REGS => 0,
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
        let shared = state.kernel(function)?.static_shared_bytes().saturating_add(shared as u32);
        put(out, state.simulator.properties().resident_blocks(threads, shared))
    }

    fn cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        shared: u32, stream: Handle, params: *const *const u8, extra: usize
    ) {
        let (kernel, grid, block) = (state.kernel(function)?, [grid_x, grid_y, grid_z], [x, y, z]);
        state.check_sizes(&kernel, grid, block, shared)?;
        valid(extra == 0 && (kernel.parameters().is_empty() || !params.is_null()))?;
        let arguments: Vec<_> = (kernel.parameters().iter().enumerate())
            .map(|(i, param)| slice::from_raw_parts(*params.add(i), param.size).to_vec())
            .collect();
        state.enqueue(stream, move |_| {
            let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
            kernel.launch(grid, block, shared, &arguments)
        })
    }

    // The devices say that they have no clusters and no cooperative launches.
    fn cuLaunchKernelEx(config: usize, function: Handle, params: usize, extra: usize) {
        state.kernel(function).and(Err(CUDA_ERROR_NOT_SUPPORTED))
    }

    fn cuOccupancyMaxPotentialClusterSize(out: *mut u32, function: Handle, config: usize) {
        state.kernel(function).and(Err(CUDA_ERROR_NOT_SUPPORTED))
    }

    fn cuOccupancyMaxActiveClusters(out: *mut u32, function: Handle, config: usize) {
        state.kernel(function).and(Err(CUDA_ERROR_NOT_SUPPORTED))
    }
}
