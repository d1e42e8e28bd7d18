// Transposes a matrix through a padded tile of shared memory, in blocks of 32 by 32.
extern "C" __global__ void __launch_bounds__(1024)
transpose(int rows, int cols, const float* __restrict__ input, float* __restrict__ out) {
    constexpr int TILE = 32;
    __shared__ float cells[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.x * TILE + y, col = blockIdx.y * TILE + x;
    if (row < rows && col < cols) cells[y][x] = input[row * cols + col];
    __syncthreads();
    int out_row = blockIdx.y * TILE + y, out_col = blockIdx.x * TILE + x;
    if (out_row < cols && out_col < rows) out[out_row * rows + out_col] = cells[x][y];
}
