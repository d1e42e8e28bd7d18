// Inclusive prefix sums within each block of 256: shuffles in a warp, then over the warps' totals.
static __device__ unsigned scan_warp(unsigned value, int lane) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        unsigned below = __shfl_up_sync(~0u, value, distance);
        if (lane >= distance) value += below;
    }
    return value;
}

extern "C" __global__ void scan(const unsigned* __restrict__ input, int n, unsigned* __restrict__ out) {
    constexpr int WARPS = 8;
    __shared__ unsigned totals[WARPS];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned value = scan_warp(i < n ? input[i] : 0, lane);
    if (lane == 31) totals[warp] = value;
    __syncthreads();
    if (warp == 0) {
        unsigned total = scan_warp(lane < WARPS ? totals[lane] : 0, lane);
        if (lane < WARPS) totals[lane] = total;
    }
    __syncthreads();
    if (warp > 0) value += totals[warp - 1];
    if (i < n) out[i] = value;
}
