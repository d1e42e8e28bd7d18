// The product of two square matrices, through tiles in shared memory, in blocks of 16 by 16.
extern "C" __global__ void matmul_tiled(int n, const float* __restrict__ a, const float* __restrict__ b,
                                        float* __restrict__ c) {
    constexpr int TILE = 16;
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * blockDim.y + y, col = blockIdx.x * blockDim.x + x;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        tile_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        tile_b[y][x] = start + y < n && col < n ? b[(start + y) * n + col] : 0.0f;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; k++) sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    if (row < n && col < n) c[row * n + col] = sum;
}
