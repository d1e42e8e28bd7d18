// The types that cross, as main.rs has them too.
#include <cuda_fp16.h>
#include <stdint.h>

struct Tagged { uint8_t tag; float value; };
struct Colour { uint8_t parts[3]; };
struct alignas(16) Wide { float x; int16_t y; };
struct Large { double values[5]; };
enum class Sign : int8_t { Minus = -1, Plus = 1 };

template <class T> __device__ __noinline__ T twice(T x) { return x + x; }
