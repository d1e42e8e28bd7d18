// Varied CUDA C++, whose PTX the simulator must run.
#include <cassert>
#include <cstdio>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

template <typename T>
__device__ void maths(const T* input, T* output) {
    T x = input[threadIdx.x];
    T results[] = {sin(x), cos(x * T(1e9)), tan(x), exp(x), log(fabs(x)), pow(fabs(x), T(3.7)), tanh(x),
                   atan2(x, T(0.3)), cbrt(x), fmod(x * 100, T(0.7)), hypot(x, T(2)), asin(x), round(x * 50)};
    for (T result : results) (output += blockDim.x)[int(threadIdx.x - blockDim.x)] = result;
}
extern "C" __global__ void maths32(const float* input, float* output) { maths(input, output); }
extern "C" __global__ void maths64(const double* input, double* output) { maths(input, output); }

extern "C" __global__ void wide(const unsigned __int128* input, unsigned __int128* output) {
    unsigned __int128 a = input[2 * threadIdx.x], b = input[2 * threadIdx.x + 1];
    output[threadIdx.x] = a * b + a / b - (a % b << (b & 127)) + (__int128(a) >> (a & 127));
}

extern "C" __global__ void sort_and_scan(unsigned* keys) {
    using Sort = cub::BlockRadixSort<unsigned, 128, 4>;
    using Scan = cub::BlockScan<unsigned, 128>;
    __shared__ union { Sort::TempStorage sort; Scan::TempStorage scan; } storage;
    unsigned own[4];
    for (int i = 0; i < 4; i++) own[i] = keys[4 * threadIdx.x + i];
    Sort(storage.sort).Sort(own);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(own, own);
    for (int i = 0; i < 4; i++) keys[4 * threadIdx.x + i] = own[i];
}

struct Pair { long long sum; char depth; };
struct Node {
    __device__ virtual Pair measure() const = 0;
    __device__ virtual ~Node() {}
};
struct Leaf : Node {
    int value;
    __device__ Leaf(int value) : value(value) {}
    __device__ Pair measure() const override { return {value, 0}; }
};
struct Fork : Node {
    Node *left, *right;
    __device__ Fork(Node* left, Node* right) : left(left), right(right) {}
    __device__ ~Fork() override { delete left; delete right; }
    __device__ Pair measure() const override {
        Pair a = left->measure(), b = right->measure();
        return {a.sum + b.sum, char(1 + max(a.depth, b.depth))};
    }
};
__device__ Node* fibonacci_tree(int n) {
    if (n < 2) return new Leaf(n);
    return new Fork(fibonacci_tree(n - 1), fibonacci_tree(n - 2));
}
extern "C" __global__ void trees(long long* output) {
    Node* tree = fibonacci_tree(threadIdx.x);
    Pair pair = tree->measure();
    output[threadIdx.x] = pair.sum * 100 + pair.depth;
    delete tree;
}

extern "C" __global__ void heap(void** blocks, size_t size) { blocks[threadIdx.x] = malloc(size); }
extern "C" __global__ void release(int** blocks, bool then_read) {
    free(blocks[0]);
    if (then_read) blocks[1][0] = *(volatile int*)blocks[0];
}

extern "C" __global__ void print(int n) {
    printf("%d %5u|%-5x|%+03d %#o %lld %hd %c%.2s %%\n", -n, n, 255, n, 8, -1LL << 40, 65535, 'a', "bcd");
    printf("%f %.2e %g %g %G %08.3f %.0f %*d %a %f\n", 1.5, 12345.678, 1e-5, 100.0, 1e20, -3.14159, 2.5, 4, n, 0.75, 1.0 / (n - 7));
}
extern "C" __global__ void check(int n) { assert(threadIdx.x < n); }
