"""A depthwise convolution over packed clips. PyTorch's own is several times slower on a CPU."""

import numba
import torch
from torch import Tensor


@torch.library.custom_op("encoder::depthwise", mutates_args=())
def depthwise(x: Tensor, taps: Tensor, bounds: Tensor, first: int) -> Tensor:
    """`y[t] = sum(taps[k] * x[t + first + k])`, over the rows of `t`'s own clip."""
    y = torch.zeros_like(x)
    _forward(x.detach().numpy(), taps.detach().numpy(), bounds.numpy(), first, y.numpy())
    return y


@torch.library.custom_op("encoder::depthwise_gradients", mutates_args=())
def gradients(dy: Tensor, x: Tensor, taps: Tensor, bounds: Tensor, first: int) -> list[Tensor]:
    dx, dtaps = torch.zeros_like(x), torch.zeros_like(taps)
    _backward(*(one.detach().numpy() for one in (dy, x, taps, bounds, dx, dtaps)), first)
    return [dx, dtaps]


def _keep(ctx, inputs, output):
    ctx.save_for_backward(*inputs[:3])
    ctx.first = inputs[3]


depthwise.register_fake(lambda x, *_: torch.empty_like(x))
gradients.register_fake(lambda _, x, taps, *rest: [torch.empty_like(x), torch.empty_like(taps)])
depthwise.register_autograd(
    lambda ctx, dy: (*gradients(dy.contiguous(), *ctx.saved_tensors, ctx.first), None, None),
    setup_context=_keep,
)


@numba.njit(fastmath=True)
def _forward(x, taps, bounds, first, y):
    for clip in range(len(bounds) - 1):
        for t in range(bounds[clip], bounds[clip + 1]):
            for k in range(len(taps)):
                source = t + first + k
                if bounds[clip] <= source < bounds[clip + 1]:
                    for j in range(x.shape[1]):
                        y[t, j] += taps[k, j] * x[source, j]


@numba.njit(fastmath=True)
def _backward(dy, x, taps, bounds, dx, dtaps, first):
    for clip in range(len(bounds) - 1):
        for t in range(bounds[clip], bounds[clip + 1]):
            for k in range(len(taps)):
                source = t + first + k
                if bounds[clip] <= source < bounds[clip + 1]:
                    for j in range(x.shape[1]):
                        dx[source, j] += taps[k, j] * dy[t, j]
                    for j in range(x.shape[1]):
                        dtaps[k, j] += x[source, j] * dy[t, j]
