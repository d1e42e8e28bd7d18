// The twins of the maths kernels in kernels.rs.
#define KERNEL(name, value) \
    extern "C" __global__ void twin_##name(const float* x, const float* y, float* out) { *out = value; }

KERNEL(copy, *x)
KERNEL(exp, expf(*x))
KERNEL(exp2, exp2f(*x))
KERNEL(ln, logf(*x))
KERNEL(log2, log2f(*x))
KERNEL(sin, sinf(*x))
KERNEL(cos, cosf(*x))
KERNEL(tanh, tanhf(*x))
KERNEL(powf, powf(*x, *y))
