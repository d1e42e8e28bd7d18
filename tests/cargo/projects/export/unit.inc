/* One of two translation units. `EARLY` puts our header before the others. */
#ifdef EARLY
#include "lines.h"
#endif

#ifdef __cplusplus
#include <memory>
#include <string>
#endif
#include <errno.h>
#ifndef NO_RUNTIME
#include <cuda_runtime.h>
#endif
#include <cuda.h>

#include "lines.h"

#if defined(__CUDACC__) || defined(__CUDA__)
#define DEVICE __attribute__((device))
#ifdef EARLY
DEVICE double early(lines_type_Line line, float x) { return lines_device_sqrt(line, &x).bytes[0]; }
#else
DEVICE double late(lines_type_Line line, float x) { return lines_device_sqrt(line, &x).bytes[1]; }
#endif
#endif

#ifdef EARLY
CUresult other(CUmodule code, const CUlaunchConfig *config) { return lines_launch_chatty(code, config); }
#else
CUresult other(CUmodule code, const CUlaunchConfig *config);
CUresult (*const both[])(CUmodule, const CUlaunchConfig *) = {other, lines_launch_chatty};
int main(int count, char **words) { return words == NULL || both[count % 2] == NULL; }
#endif
