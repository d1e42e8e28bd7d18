// The softmax of each row, by one block in three passes.
#include "block.cuh"

extern "C" __global__ void softmax(int cols, const float* __restrict__ input, float* __restrict__ out) {
    int row = blockIdx.x, t = threadIdx.x;
    float max = -INFINITY;
    for (int col = t; col < cols; col += block::THREADS) max = fmaxf(max, input[row * cols + col]);
    max = block::combine(max, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
    float sum = 0.0f;
    for (int col = t; col < cols; col += block::THREADS) sum += expf(input[row * cols + col] - max);
    float scale = 1.0f / block::combine(sum, 0.0f, [](float a, float b) { return a + b; });
    for (int col = t; col < cols; col += blockDim.x)
        out[row * cols + col] = expf(input[row * cols + col] - max) * scale;
}
