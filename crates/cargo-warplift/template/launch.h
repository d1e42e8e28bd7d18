#ifndef WARPLIFT_LAUNCH_1
#define WARPLIFT_LAUNCH_1

#include <cuda.h>

typedef enum warplift_access { warplift_input, warplift_shared, warplift_output } warplift_access;

typedef struct warplift_slice {
    uintptr_t start;
    size_t len, size, align;
    warplift_access access;
} warplift_slice;

/* Gives CUDA_ERROR_INVALID_VALUE for slices that Rust could not be given: one that is null or
   misaligned, or that overlaps another which the kernel uses in a different way or writes alone. */
static inline CUresult warplift_launch(CUmodule code, const char *entry, const CUlaunchConfig *config,
                                       void **arguments, warplift_slice *slices, size_t count,
                                       size_t stack, bool cooperative) {
    CUlaunchConfig own = *config;
    CUlaunchAttribute attributes[16];
    CUfunction function;
    CUresult result;
    size_t i, j, limit = 0;
    for (i = 0; i < count; i++) {
        warplift_slice *a = &slices[i];
        if (a->len == 0 || a->size == 0) {
            a->start = a->align;
            continue;
        }
        if (a->start == 0 || a->start % a->align != 0 || a->len > (size_t)PTRDIFF_MAX / a->size)
            return CUDA_ERROR_INVALID_VALUE;
        for (j = 0; j < i; j++) {
            const warplift_slice *b = &slices[j];
            if ((a->access != b->access || a->access == warplift_output) &&
                a->start < b->start + b->len * b->size && b->start < a->start + a->len * a->size)
                return CUDA_ERROR_INVALID_VALUE;
        }
    }
    if (cooperative) {
        if (own.numAttrs >= sizeof attributes / sizeof *attributes) return CUDA_ERROR_INVALID_VALUE;
        for (i = 0; i < own.numAttrs; i++) attributes[i] = own.attrs[i];
        attributes[own.numAttrs].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attributes[own.numAttrs++].value.cooperative = 1;
        own.attrs = attributes;
    }
    result = cuModuleGetFunction(&function, code, entry);
    /* The driver can't size the stack of a kernel that recurses or calls through a pointer. */
    if (result == CUDA_SUCCESS && stack != 0) result = cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
    if (result == CUDA_SUCCESS && limit < stack) result = cuCtxSetLimit(CU_LIMIT_STACK_SIZE, stack);
    if (result == CUDA_SUCCESS && own.sharedMemBytes != 0) {
        const CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        int allowed = 0;
        result = cuFuncGetAttribute(&allowed, most, function);
        if (result == CUDA_SUCCESS && (unsigned)allowed < own.sharedMemBytes)
            result = cuFuncSetAttribute(function, most, (int)own.sharedMemBytes);
    }
    return result == CUDA_SUCCESS ? cuLaunchKernelEx(&own, function, arguments, NULL) : result;
}

#endif
