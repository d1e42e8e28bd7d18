// The product of two square matrices, with a thread for each element.
extern "C" __global__ void matmul_naive(int n, const float* __restrict__ a, const float* __restrict__ b,
                                        float* __restrict__ c) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || col >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}
