// Counts bytes in each block's shared memory, then adds the counts to `bins`.
constexpr int BINS = 256;

extern "C" __global__ void histogram(const unsigned char* __restrict__ bytes,
                                     unsigned* __restrict__ bins, int n) {
    __shared__ unsigned counts[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) counts[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&counts[bytes[i]], 1);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) atomicAdd(&bins[bin], counts[bin]);
}
