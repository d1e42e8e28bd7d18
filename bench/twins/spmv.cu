// Multiplies a sparse matrix in CSR form by a vector, with a thread for each row.
extern "C" __global__ void spmv(const int* __restrict__ offsets, const int* __restrict__ columns,
                                const float* __restrict__ values, const float* __restrict__ x,
                                float* __restrict__ y, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int j = offsets[row]; j < offsets[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
}
