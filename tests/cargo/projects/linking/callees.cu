// What Rust's kernels call.
#include <stdio.h>
#include "shapes.cuh"

__device__ unsigned calls;
extern __shared__ __align__(128) int dynamic[];

static __device__ __noinline__ int own(int x) { return x + 1; }

extern "C" {
__device__ int64_t c_widen(int8_t a, uint8_t b, int16_t c, uint16_t d) { return 1000000000ll * a + 1000000 * b + c - d; }
__device__ int8_t c_narrow(int x) { return twice(x); }
__device__ uint16_t c_unsigned(int x) { return -own(x); }
__device__ bool c_differ(bool a, bool b) { return a != b; }
__device__ __half c_half(__half a, float b) { return __hadd(a, __float2half(b)); }
__device__ Tagged c_tagged(Tagged t, Colour c) { return {uint8_t(t.tag + c.parts[2]), t.value * c.parts[0]}; }
__device__ Colour c_colour(Sign s, Wide w) { return {{uint8_t(s), uint8_t(w.x), uint8_t(w.y)}}; }
__device__ Sign c_sign(float metres) { return metres < 0 ? Sign::Minus : Sign::Plus; }
__device__ __int128 c_square(__int128 x) { return x * x; }
__device__ Large c_large(Large l, const double &by) {
    for (double &value : l.values) value *= by;
    return l;
}

// Each thread gives what its neighbour put there.
__device__ int c_neighbour(int *cells, int own) {
    cells[threadIdx.x] = own;
    __syncthreads();
    return cells[(threadIdx.x + 1) % blockDim.x];
}

__device__ void c_store_dynamic(int value) {
    dynamic[threadIdx.x] = value;
    if (atomicAdd(&calls, 1) == 0) printf("from callees\n");
}

__device__ int nowhere(int);
__device__ int c_unused(int x) { return nowhere(x); }
}
