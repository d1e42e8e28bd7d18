// Sums an array to one value a block: a grid-stride loop, then a tree in shared memory.
extern "C" __global__ void reduction(const float* __restrict__ input, int n, float* __restrict__ sums) {
    constexpr int THREADS = 256;
    __shared__ float parts[THREADS];
    int t = threadIdx.x, stride = gridDim.x * THREADS;
    float sum = 0.0f;
    for (int i = blockIdx.x * THREADS + t; i < n; i += stride) sum += input[i];
    parts[t] = sum;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (t < half) parts[t] += parts[t + half];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = parts[0];
}
