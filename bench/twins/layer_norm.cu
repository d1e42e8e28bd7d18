// Normalises each row to mean 0 and variance 1, then scales and shifts it. A block has a row.
#include "block.cuh"

extern "C" __global__ void layer_norm(int cols, const float* __restrict__ input,
                                      const float* __restrict__ gamma, const float* __restrict__ beta,
                                      float* __restrict__ out) {
    auto add = [](float a, float b) { return a + b; };
    int start = blockIdx.x * cols, t = threadIdx.x;
    float sum = 0.0f;
    for (int col = t; col < cols; col += block::THREADS) sum += input[start + col];
    float mean = block::combine(sum, 0.0f, add) / cols;
    float squares = 0.0f;
    for (int col = t; col < cols; col += block::THREADS) {
        float distance = input[start + col] - mean;
        squares += distance * distance;
    }
    float variance = block::combine(squares, 0.0f, add) / cols;
    float scale = 1.0f / sqrtf(variance + 1e-5f);
    for (int col = t; col < cols; col += blockDim.x)
        out[start + col] = (input[start + col] - mean) * scale * gamma[col] + beta[col];
}
