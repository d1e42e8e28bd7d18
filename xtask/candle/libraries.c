// Stands in for the libraries of CUDA's toolkit that candle links, so that the example needs only a driver.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

// candle opens and closes cuBLAS and cuRAND with each device.
#define IGNORED(name) int name(void) { return 0; }
IGNORED(cublasCreate_v2)
IGNORED(cublasSetStream_v2)
IGNORED(cublasDestroy_v2)
IGNORED(curandCreateGenerator)
IGNORED(curandSetPseudoRandomGeneratorSeed)
IGNORED(curandSetStream)
IGNORED(curandDestroyGenerator)

// candle's code names these, and the example never calls them.
#define UNUSED(name) int name(void) { abort(); }
UNUSED(cublasDgemmStridedBatched)
UNUSED(cublasGemmStridedBatchedEx)
UNUSED(cuCtxDestroy_v2)
UNUSED(cuModuleLoad)

// The test driver has only the longer form.
int cuModuleLoadDataEx(void *module, const void *image, unsigned count, void *options, void *values);
int cuModuleLoadData(void *module, const void *image) {
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

// candle counts on a copy to or from pageable memory being done with it on return, as NVIDIA's driver
// is in practice. The test driver copies as late as it can.
int cuStreamSynchronize(void *stream);
#define BLOCKING(name)                                                    \
    int name(void *to, void *from, size_t size, void *stream) {           \
        __typeof__(name) *copy = dlsym(RTLD_NEXT, #name);                 \
        int code = copy(to, from, size, stream);                          \
        return code ? code : cuStreamSynchronize(stream);                 \
    }
BLOCKING(cuMemcpyHtoDAsync_v2)
BLOCKING(cuMemcpyDtoHAsync_v2)
