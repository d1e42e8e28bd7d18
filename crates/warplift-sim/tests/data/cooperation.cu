// Kernels over NVIDIA's own wrappers for grids, clusters, barriers and asynchronous copies.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
struct alignas(64) Map { unsigned long long words[16]; };
#pragma nv_diag_suppress static_var_with_dynamic_init

extern "C" __global__ void reverse_grid(unsigned *values) {
    cg::grid_group grid = cg::this_grid();
    unsigned mine = values[grid.thread_rank()];
    grid.sync();
    values[grid.size() - 1 - grid.thread_rank()] = mine;
    grid.sync();
    values[grid.thread_rank()] += 1;
}

extern "C" __global__ void __cluster_dims__(4) reverse_clusters(unsigned *values) {
    __shared__ unsigned row[64];
    cg::cluster_group cluster = cg::this_cluster();
    unsigned *own = values + cg::this_grid().thread_rank();
    cluster.sync();
    cluster.map_shared_rank(row, cluster.num_blocks() - 1 - cluster.block_rank())[63 - threadIdx.x] = *own;
    cluster.sync();
    *own = row[threadIdx.x] + 1;
}

// The three parts come by a bulk copy, by `cp.async` on the barrier, and by `cp.async` in a group.
extern "C" __global__ void reverse_blocks(unsigned *values) {
    __shared__ alignas(16) unsigned row[64];
    __shared__ Barrier barrier;
    cg::thread_block block = cg::this_thread_block();
    values += 64 * blockIdx.x;
    if (threadIdx.x == 0) init(&barrier, 64);
    block.sync();
    cuda::memcpy_async(block, row, values, cuda::aligned_size_t<16>(128), barrier);
    cuda::memcpy_async(block, row + 32, values + 32, cuda::aligned_size_t<4>(60), barrier);
    auto pipeline = cuda::make_pipeline();
    pipeline.producer_acquire();
    if (threadIdx.x >= 47) cuda::memcpy_async(row + threadIdx.x, values + threadIdx.x, 4, pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    barrier.arrive_and_wait();
    values[threadIdx.x] = row[63 - threadIdx.x] + 1;
}

// Transposes 8 by 8 chunks of 16 bytes, whose places under the 128-byte swizzle are `[y][x ^ y]`.
extern "C" __global__ void transpose_tiles(const __grid_constant__ Map map) {
    __shared__ alignas(1024) uint4 in[8][8], out[8][8];
    __shared__ Barrier barrier;
    int corner[2] = {int(32 * blockIdx.x), 0}, x = threadIdx.x % 8, y = threadIdx.x / 8;
    if (threadIdx.x == 0) {
        init(&barrier, 64);
        ptx::fence_proxy_async(ptx::space_shared);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, in, &map, corner,
                                  cuda::device::barrier_native_handle(barrier));
        barrier.wait(cuda::device::barrier_arrive_tx(barrier, 1, sizeof in));
    } else {
        barrier.arrive_and_wait();
    }
    out[x][y ^ x] = in[y][x ^ y];
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (threadIdx.x == 0) {
        ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, corner, out);
        ptx::cp_async_bulk_commit_group();
        ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
}
