"""Times PyTorch's attention as `Bench::time` does ours, and prints the milliseconds.

The arguments are a file, a device, the four extents of q and of k, and perhaps `causal`.
The file holds q, k and v, and the result replaces them.
"""

import math
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

import torch

WARM_UPS, RUNS = 5, 21

file, device = Path(sys.argv[1]), sys.argv[2]
extents = [int(word) for word in sys.argv[3:11]]
shapes = [extents[:4], extents[4:], extents[4:]]
numbers = torch.frombuffer(bytearray(file.read_bytes()), dtype=torch.bfloat16)
parts = numbers.split([math.prod(shape) for shape in shapes])
q, k, v = (part.view(shape).to(device) for part, shape in zip(parts, shapes))
# A PyTorch before 2.5 lacks `enable_gqa`, and can still run the other rows.
options = {"enable_gqa": True} if q.shape[1] != k.shape[1] else {}
options["is_causal"] = "causal" in sys.argv[11:]


def attend() -> torch.Tensor:
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, **options)


if device == "cuda":
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(RUNS + 1)]
    for _ in range(WARM_UPS):
        attend()
    marks[0].record()
    for mark in marks[1:]:
        attend()
        mark.record()
    torch.cuda.synchronize()
    print(statistics.median(start.elapsed_time(end) for start, end in pairwise(marks)))
else:
    start = time.perf_counter()
    attend()
    print(1000 * (time.perf_counter() - start))

result = bytearray(2 * q.numel())
torch.frombuffer(result, dtype=torch.bfloat16).copy_(attend().flatten())
file.write_bytes(result)
