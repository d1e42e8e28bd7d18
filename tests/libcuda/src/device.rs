//! Starting the driver, its devices, and their primary contexts.

use std::ffi::c_char;

use crate::header::*;
use crate::state::{
    COUNT, CURRENT, DEVICES, FIRST_STACK, Handle, Outcome, code, put, put_text, valid,
};

/// An error that a later driver might add.
const NEW_CODE: u32 = 998;

/// The handle of device 0's context, which the other devices' follow.
const FIRST_CONTEXT: Handle = 0x100;

pub fn index(device: i32) -> Outcome<usize> {
    usize::try_from(device).ok().filter(|&index| index < *COUNT).ok_or(CUDA_ERROR_INVALID_DEVICE)
}

/// The device of a context.
pub fn owner(context: Handle) -> usize {
    context.checked_sub(FIRST_CONTEXT).filter(|&device| device < DEVICES).expect("no such context")
}

calls! { state;
    fn cuInit(flags: u32) {
        valid(flags == 0)?;
        match &*state.emulated {
            "no-device" => return Err(CUDA_ERROR_NO_DEVICE),
            "stub" => return Err(CUDA_ERROR_STUB_LIBRARY),
            "broken" => return Err(NEW_CODE),
            _ => state.started = true,
        }
        Ok(())
    }

    fn cuDriverGetVersion(version: *mut i32) {
        put(version, state.version())
    }

    fn cuGetErrorString(error: u32, text: *mut *const c_char) {
        put(text, if error == NEW_CODE { c"the flux is low".as_ptr() } else { std::ptr::null() })?;
        valid(error == NEW_CODE)
    }

    fn cuDeviceGetCount(count: *mut i32) {
        put(count, *COUNT as i32)
    }

    fn cuDeviceGet(device: *mut i32, ordinal: i32) {
        put(device, index(ordinal)? as i32)
    }

    fn cuDeviceGetName(name: *mut u8, capacity: i32, device: i32) {
        put_text(name, capacity.max(0) as usize, &format!("Test device {}", index(device)?))
    }

    fn cuDeviceGetAttribute(value: *mut u32, attribute: u32, device: i32) {
        index(device)?;
        let gpu = state.simulator.properties();
        let answer = match attribute {
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => gpu.max_threads_per_block,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X..=CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => {
                gpu.max_block[(attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) as usize]
            }
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X..=CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => {
                gpu.max_grid[(attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) as usize]
            }
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => gpu.shared_per_block,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => gpu.shared_per_block_opt_in,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => gpu.multiprocessors,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => gpu.max_threads_per_multiprocessor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => gpu.architecture / 10,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => gpu.architecture % 10,
            CU_DEVICE_ATTRIBUTE_WARP_SIZE => 32,
            CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH => 1,
            CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH | CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED => gpu.has_clusters().into(),
            CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS
            | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED => (state.emulated != "wsl").into(),
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        };
        put(value, answer)
    }

    fn cuDeviceCanAccessPeer(can: *mut i32, device: i32, peer: i32) {
        put(can, (index(device)? != index(peer)?).into())
    }

    fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) {
        let pair = (state.current()?, owner(peer));
        valid(flags == 0 && pair.0 != pair.1)?;
        state.peers.insert(pair).then_some(()).ok_or(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
    }

    fn cuCtxDisablePeerAccess(peer: Handle) {
        let pair = (state.current()?, owner(peer));
        state.peers.remove(&pair).then_some(()).ok_or(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED)
    }

    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32) {
        let device = index(device)?;
        state.poison.map_or(Ok(()), Err)?;
        state.contexts[device].0 += 1;
        put(context, FIRST_CONTEXT + device)
    }

    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        let device = index(device)?;
        let retained = &mut state.contexts[device].0;
        *retained = retained.checked_sub(1).expect("the context is not retained");
        if *retained == 0 && state.poison.is_none() {
            let streams = state.streams.range(DEVICES..).filter(|(_, stream)| !stream.destroyed);
            let mut owners = (streams.map(|(_, stream)| stream.device))
                .chain(state.events.0.values().map(|event| event.0))
                .chain(state.graphs.0.values().chain(state.ready_graphs.0.values()).map(|graph| graph.0))
                .chain(state.modules.0.values().map(|module| module.0));
            assert!(owners.all(|owner| owner != device), "a handle leaked");
            // The last release resets the context.
            state.stacks[device] = FIRST_STACK;
            state.simulator.set_stack_limit(512 << 10).map_err(code)?;
        }
        Ok(())
    }

    fn cuDevicePrimaryCtxGetState(device: i32, flags: *mut u32, active: *mut i32) {
        let (retained, own_flags) = state.contexts[index(device)?];
        put(flags, own_flags).and(put(active, (retained > 0).into()))
    }

    fn cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) {
        valid(flags & !CU_CTX_SCHED_MASK == 0 && flags.count_ones() <= 1)?;
        state.contexts[index(device)?].1 = flags | CU_CTX_MAP_HOST;
        Ok(())
    }

    fn cuCtxGetCurrent(context: *mut Handle) {
        put(context, CURRENT.get().map_or(0, |device| FIRST_CONTEXT + device))
    }

    fn cuCtxSetCurrent(context: Handle) {
        let device = context.checked_sub(FIRST_CONTEXT);
        assert!(device.map_or(context == 0, |d| state.contexts[d].0 > 0), "no such context");
        CURRENT.set(device);
        Ok(())
    }

    fn cuCtxGetLimit(value: *mut usize, limit: u32) {
        let device = state.current()?;
        let heap = limit == CU_LIMIT_MALLOC_HEAP_SIZE;
        valid(heap || limit == CU_LIMIT_STACK_SIZE)?;
        put(value, if heap { state.simulator.heap_limit() as usize } else { state.stacks[device] })
    }

    fn cuCtxSetLimit(limit: u32, value: usize) {
        let device = state.current()?;
        let heap = limit == CU_LIMIT_MALLOC_HEAP_SIZE;
        valid(heap || limit == CU_LIMIT_STACK_SIZE)?;
        state.synchronize()?;
        if heap {
            return state.simulator.set_heap_limit(value as u64).map_err(code);
        }
        state.simulator.set_stack_limit(value as u64).map_err(code)?;
        state.stacks[device] = value;
        Ok(())
    }
}
