// Slides a square filter, of a size given at run time, over the places where it fits in an image.
extern "C" __global__ void convolution(int width, int height, int size, const float* __restrict__ image,
                                       const float* __restrict__ filter, float* __restrict__ out) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x + size > width || y + size > height) return;
    float sum = 0.0f;
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++) sum += image[(y + i) * width + x + j] * filter[i * size + j];
    out[y * (width - size + 1) + x] = sum;
}
