"""The extension's SiLU kernels as a PyTorch operator, which autograd and `torch.compile` know."""

from typing import Any

import rust_kernels
import torch
from torch import Tensor


def output_for(x: Tensor, *_others: Tensor) -> Tensor:
    return x.new_empty(x.shape)


def forward(x: Tensor) -> Tensor:
    y = output_for(x)
    with torch.cuda.device_of(x):
        rust_kernels.silu(x.detach().contiguous(), y)
    return y


def backward(x: Tensor, dy: Tensor) -> Tensor:
    dx = output_for(x)
    with torch.cuda.device_of(x):
        rust_kernels.silu_backward(x.detach().contiguous(), dy.detach().contiguous(), dx)
    return dx


def save_input(ctx: Any, inputs: tuple[Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


silu = torch.library.custom_op("rust_kernels::silu", forward, mutates_args=())
silu_backward = torch.library.custom_op("rust_kernels::silu_backward", backward, mutates_args=())
silu.register_fake(output_for)
silu_backward.register_fake(output_for)
silu.register_autograd(
    lambda ctx, dy: silu_backward(*ctx.saved_tensors, dy), setup_context=save_input
)
