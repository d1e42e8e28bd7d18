// Kernels that do nothing but copy, or multiply and add, which measure the card's ceilings.
extern "C" __global__ void ceiling_copy(const float4* __restrict__ from, float4* __restrict__ to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

// Each of `count` iterations makes 256 multiply-adds, in 8 independent chains.
extern "C" __global__ void ceiling_arithmetic(float factor, int count, float* __restrict__ out) {
    float chains[8];
    for (int i = 0; i < 8; i++) chains[i] = threadIdx.x + i;
    for (int k = 0; k < count; k++) {
#pragma unroll
        for (int i = 0; i < 256; i++) chains[i % 8] = fmaf(chains[i % 8], factor, 1.0f);
    }
    float sum = 0.0f;
    for (int i = 0; i < 8; i++) sum += chains[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
