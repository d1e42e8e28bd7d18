// Prices a European call and put for each option.

// The standard normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
static __device__ float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series =
        k * (0.31938154f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

extern "C" __global__ void black_scholes(const float* __restrict__ spot, const float* __restrict__ strike,
                                         const float* __restrict__ years, float rate, float volatility,
                                         float* __restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float spread = volatility * sqrtf(years[i]);
    float d1 = (logf(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    float n1 = normal(d1), n2 = normal(d1 - spread);
    float discounted = strike[i] * expf(-rate * years[i]);
    out[2 * i] = spot[i] * n1 - discounted * n2;
    out[2 * i + 1] = discounted * (1.0f - n2) - spot[i] * (1.0f - n1);
}
