// How many steps each point of a square takes to escape the Mandelbrot set.
extern "C" __global__ void mandelbrot(float pitch, int limit, int* __restrict__ out, int side) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= side || col >= side) return;
    float cx = col * pitch - 2.0f, cy = row * pitch - 1.5f;
    float x = 0.0f, y = 0.0f;
    int steps = 0;
    while (steps < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        steps++;
    }
    out[row * side + col] = steps;
}
