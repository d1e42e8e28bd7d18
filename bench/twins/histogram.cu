// Counts bytes in shared memory with a grid-stride loop, in blocks of 256.
extern "C" __global__ void histogram(const unsigned char* __restrict__ bytes, int n,
                                     unsigned* __restrict__ counts) {
    __shared__ unsigned bins[256];
    int t = threadIdx.x;
    bins[t] = 0;
    __syncthreads();
    int stride = gridDim.x * blockDim.x;
    for (int i = blockIdx.x * blockDim.x + t; i < n; i += stride) atomicAdd(&bins[bytes[i]], 1);
    __syncthreads();
    atomicAdd(&counts[t], bins[t]);
}
