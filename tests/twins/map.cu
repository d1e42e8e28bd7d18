// Applies a closure that captures two floats to each element.
template <typename F>
__device__ void map_with(F f, const float* __restrict__ input, float* __restrict__ output, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) output[i] = f(input[i]);
}

extern "C" __global__ void map(float a, float b, const float* __restrict__ input,
                               float* __restrict__ output, int n) {
    map_with([=](float x) { return x * a + b; }, input, output, n);
}
