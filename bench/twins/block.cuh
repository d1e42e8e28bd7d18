// Combines a value from each thread of a block, for the kernels that give a block a row.
#pragma once

namespace block {
constexpr int THREADS = 256;

template <class Op> __device__ float over_warp(float value, Op op) {
#pragma unroll
    for (int bit = 16; bit > 0; bit /= 2) value = op(value, __shfl_xor_sync(~0u, value, bit));
    return value;
}

template <class Op> __device__ float combine(float value, float neutral, Op op) {
    __shared__ float parts[THREADS / 32];
    int lane = threadIdx.x % 32;
    float part = over_warp(value, op);
    __syncthreads();
    if (lane == 0) parts[threadIdx.x / 32] = part;
    __syncthreads();
    return over_warp(lane < THREADS / 32 ? parts[lane] : neutral, op);
}
}
