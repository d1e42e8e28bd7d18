"""Compares the operator with PyTorch's own SiLU and autograd. Usage: test_torch.py cpu|cuda"""

import importlib
import importlib.util
import sys
from typing import Any


def compare(torch: Any, silu: Any, device: str) -> None:
    torch.manual_seed(0)
    plain = torch.randn(37, 29, device=device) * 5
    extremes = torch.tensor([0.0, -200.0, 200.0], device=device)
    for data in (plain, plain.t(), plain[3:5], plain[:1].t(), plain[0, 0], plain[:0], extremes):
        weights = torch.randn_like(data)
        # The gradient of a plain sum is one number with strides of zero.
        for scale in (weights, None):
            results = []
            for function in (silu, torch.nn.functional.silu):
                x = data.detach().requires_grad_()
                y = function(x * 1.5)
                (y if scale is None else y * scale).sum().backward()
                results.append((y, x.grad))
            torch.testing.assert_close(*results)
    try:
        silu(plain.double())
    except ValueError as error:
        assert "must be of f32" in str(error), error
    else:
        raise AssertionError("float64 was taken for float32")


def main(device: str) -> None:
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if torch is None or (device == "cuda" and not torch.cuda.is_available()):
        print("skipped: this needs PyTorch")
        return
    silu = importlib.import_module("torch_silu").silu
    compare(torch, silu, device)
    if device == "cuda":
        with torch.cuda.stream(torch.cuda.Stream()):
            compare(torch, silu, device)
    # This checks the schema and the shapes, and traces both passes as `torch.compile` does.
    torch.library.opcheck(silu, (torch.randn(5, 3, device=device, requires_grad=True),))
    print(f"all agree, with PyTorch {torch.__version__} on {device}")


if __name__ == "__main__":
    main(*sys.argv[1:])
