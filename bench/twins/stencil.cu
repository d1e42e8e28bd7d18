// One step of heat diffusion: a five-point stencil that leaves the border alone.
extern "C" __global__ void stencil(int width, int height, const float* __restrict__ grid,
                                   float* __restrict__ out) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x == 0 || y == 0 || x >= width - 1 || y >= height - 1) return;
    int i = y * width + x;
    float around = grid[i - 1] + grid[i + 1] + grid[i - width] + grid[i + width];
    out[i] = 0.6f * grid[i] + 0.1f * around;
}
