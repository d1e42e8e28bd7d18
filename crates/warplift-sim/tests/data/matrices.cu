// `nvcuda::wmma` in every shape and type, beside scalar loops; and misuses of the tensor cores.
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;

__device__ int small(int line, int k, int count) { return (line * 7919 + k * k * 31 + k + line * k) % 101 % count; }

// Counts the right sums. `Stored` is how memory holds `PER` elements.
template <int M, int N, int K, class In, class Stored, class Sum, class LayoutA, class LayoutB, int PER = 1>
__device__ void check(unsigned* right, int least, int count) {
    constexpr int STRIDE = 48 * PER;
    constexpr bool BY_ROWS = __is_same(LayoutA, row_major), BY_COLUMNS = __is_same(LayoutB, col_major);
    extern __shared__ __align__(32) char memory[];
    Stored *a = (Stored*)memory, *b = a + 32 * 48;
    Sum* c = (Sum*)(b + 32 * 48);
    auto value = [=](int line, int k) { return small(line, k, count) + least; };
    auto word = [=](int line, int k, bool is_along) {
        if constexpr (PER == 1) return Stored(float(is_along ? value(line, k) : value(k + line / 50 * 50, line % 50)));
        else {
            unsigned bits = 0;
            for (int i = 0; i < PER; i++) bits |= (value(line, k * PER + i) & (1 << 32 / PER) - 1) << 32 / PER * i;
            return bits;
        }
    };
#pragma unroll 1
    for (int i = threadIdx.x; i < 32 * 48; i += 32) {
        a[i] = word(i / 48, i % 48, BY_ROWS), b[i] = word(50 + i / 48, i % 48, BY_COLUMNS);
        c[i] = Sum(float(i % 29));
    }
    __syncwarp();
    fragment<matrix_a, M, N, K, In, LayoutA> left;
    fragment<matrix_b, M, N, K, In, LayoutB> other;
    fragment<accumulator, M, N, K, Sum> sums;
    load_matrix_sync(left, a, STRIDE);
    load_matrix_sync(other, b, STRIDE);
    load_matrix_sync(sums, c, 48, mem_row_major);
    if constexpr (PER == 32) bmma_sync(sums, left, other, sums);
    else mma_sync(sums, left, other, sums);
    store_matrix_sync(c, sums, 48, mem_col_major);
    __syncwarp();
#pragma unroll 1
    for (int i = threadIdx.x; i < M * N; i += 32) {
        int row = i / N, column = i % N, sum = (row * 48 + column) % 29;
#pragma unroll 1
        for (int k = 0; k < K; k++) {
            int x = value(row, k), y = value(50 + column, k);
            sum += PER == 32 ? x ^ y : x * y;
        }
        atomicAdd(right, float(c[column * 48 + row]) == sum);
    }
}

#define CHECK(name, least, count, ...) \
    extern "C" __global__ void name(unsigned* right) { check<__VA_ARGS__>(right, least, count); }
CHECK(f16_256, -4, 9, 16, 16, 16, half, half, float, row_major, col_major)
CHECK(f16_tall_256, -4, 9, 32, 8, 16, half, half, half, col_major, row_major)
CHECK(bf16_wide_256, -4, 9, 8, 32, 16, __nv_bfloat16, __nv_bfloat16, float, row_major, row_major)
CHECK(tf32_256, -4, 9, 16, 16, 8, precision::tf32, float, float, col_major, col_major)
CHECK(f64_64, -50, 101, 8, 8, 4, double, double, double, row_major, row_major)
CHECK(s8_256, -50, 101, 16, 16, 16, signed char, signed char, int, col_major, row_major)
CHECK(u8_tall_256, 150, 101, 32, 8, 16, unsigned char, unsigned char, int, row_major, col_major)
CHECK(s4_64, -8, 16, 8, 8, 32, experimental::precision::s4, unsigned, int, row_major, col_major, 8)
CHECK(b1_64, 0, 2, 8, 8, 128, experimental::precision::b1, unsigned, int, row_major, col_major, 32)

enum Misuse { NONE, NO_WAIT, NO_COMMIT, OVERWRITES, NO_FENCE, OUT_OF_BOUNDS, BAD_METADATA, DIVERGES };

// Multiplies matrices of ones, so that each sum is 16.
extern "C" __global__ void misuse(float* out, Misuse how) {
    __shared__ __align__(128) half ones[64 * 16];
    for (int i = threadIdx.x; i < 64 * 16; i += blockDim.x) ones[i] = 1.0f;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    unsigned long long matrix = __cvta_generic_to_shared(ones) / 16 | 8 << 16 | (how == OUT_OF_BOUNDS ? 64ull : 16) << 32;
    float d[4] = {};
    int e[4] = {};
    if (how == BAD_METADATA || how == DIVERGES && threadIdx.x % 2)
        asm volatile("mma.sp.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%0,%1}, {%0,%1}, {%0,%1,%2,%3}, %4, 0;"
                     : "+r"(e[0]), "+r"(e[1]), "+r"(e[2]), "+r"(e[3]) : "r"(0x44445444));
    if (how != NO_FENCE) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, -1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(matrix) : "memory");
    if (how != NO_COMMIT) asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    if (how == OVERWRITES) ones[threadIdx.x] = 2.0f;
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (how != NO_WAIT) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    asm volatile("" : "+f"(d[3]) :: "memory");
    out[threadIdx.x] = -d[3];
}
