// Scales aligned groups of four floats, with one 128-bit load and one store for each. n counts groups.
extern "C" __global__ void scale4(float factor, const float4* __restrict__ input,
                                  float4* __restrict__ output, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float4 v = input[i];
        output[i] = make_float4(v.x * factor, v.y * factor, v.z * factor, v.w * factor);
    }
}
