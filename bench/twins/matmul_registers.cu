// The product of two square matrices whose side is a multiple of 64. A thread sums 4 by 4 elements.
extern "C" __global__ void __launch_bounds__(256)
matmul_registers(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
    constexpr int SIDE = 64, DEPTH = 16, PITCH = SIDE + 4;
    __shared__ __align__(16) float tile_a[DEPTH][PITCH];
    __shared__ __align__(16) float tile_b[DEPTH][PITCH];
    int x = threadIdx.x, y = threadIdx.y;
    int top = blockIdx.y * SIDE, left = blockIdx.x * SIDE;
    float sums[4][4] = {};
    for (int start = 0; start < n; start += DEPTH) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            tile_a[x][y + 16 * i] = a[(top + y + 16 * i) * n + start + x];
            tile_b[y][x + 16 * i] = b[(start + y) * n + left + x + 16 * i];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            float from_a[4], from_b[4];
            for (int i = 0; i < 4; i++) from_a[i] = tile_a[k][y * 4 + i];
            for (int j = 0; j < 4; j++) from_b[j] = tile_b[k][x * 4 + j];
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += from_a[i] * from_b[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + y * 4 + i) * n + left + x * 4 + j] = sums[i][j];
}
