// What calls Rust.
#include <stdio.h>
#include "shapes.cuh"

static __device__ __noinline__ int own(int x) { return x - 1; }

extern "C" {
__device__ int64_t widen(int8_t, uint8_t, int16_t, uint16_t);
__device__ int8_t narrow(int);
__device__ uint16_t unsign(int);
__device__ bool differ(bool, bool);
__device__ __half add_half(__half, float);
__device__ Tagged tagged(Tagged, Colour);
__device__ Colour colour(Sign, Wide);
__device__ Sign sign(float);
__device__ __int128 square(__int128);
__device__ Large large(Large, const double &);
__device__ int pick(int index);

// As `answers` in main.rs.
__global__ void calls_rust(int64_t *out) {
    int i = own(twice(int(threadIdx.x))) / 2 - 16 + (threadIdx.x != 0);
    if (threadIdx.x == 0) printf("from callers\n");
    Tagged t = tagged({uint8_t(i), i * 0.5f}, {{3, 0, 200}});
    Colour c = colour(sign(i), {i + 20.0f, int16_t(i * 300)});
    double by = i;
    Large l = large({{1, 2, 3, 4, 5}}, by);
    int64_t all[] = {widen(i * 7, i * 9, i * 2000, i * 4000), narrow(i * 5), unsign(i), differ(i < 0, i & 1),
                     __half_as_ushort(add_half(__float2half(i), 0.25f)), t.tag, int64_t(t.value * 2),
                     c.parts[0] << 16 | c.parts[1] << 8 | c.parts[2], int8_t(sign(i)),
                     int64_t(square(__int128(i) << 50) >> 64), int64_t(l.values[0] + 10 * l.values[4])};
    for (int k = 0; k < 11; k++) out[threadIdx.x * 11 + k] = all[k];
}

__device__ int c_pick(int index) { return pick(index) + 1; }
}
