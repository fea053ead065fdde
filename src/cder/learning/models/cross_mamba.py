"""CrossMamba: a selective scan over one modality, read out by the other.

A scan takes x [N, L, heads, size], step sizes [N, L, heads], negative rates [heads], and keys and
queries [N, L, state]. It returns y in the shape of x, where for each head

    h_t = exp(step_t * rate) * h_(t-1) + step_t * outer(x_t, key_t),    y_t = h_t @ query_t
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from cder.errors import SetupError

Scan = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]

STATE = 16
HEAD_SIZE = 16
KERNEL_CHUNK = 32


def torch_scan(x: Tensor, steps: Tensor, rates: Tensor, keys: Tensor, queries: Tensor) -> Tensor:
    """With one decay per head the recurrence is a masked matrix product, so no loop is needed."""
    elapsed = (steps * rates).cumsum(1).transpose(1, 2)
    # Masked before exp: above the diagonal it could overflow, and on it the gradient is noise.
    decay = (elapsed[..., :, None] - elapsed[..., None, :]).tril(-1).exp()
    weights = decay * (queries @ keys.mT).tril()[:, None]
    return (weights @ (x * steps[..., None]).transpose(1, 2)).transpose(1, 2)


def kernel_scan(x: Tensor, steps: Tensor, rates: Tensor, keys: Tensor, queries: Tensor) -> Tensor:
    """The same, by mamba-ssm's CUDA kernel, with one group of keys and queries for all heads."""
    try:
        from mamba_ssm.ops.triton.ssd_combined import mamba_chunk_scan_combined
    except ImportError as error:
        raise SetupError(
            f"scan is mamba-ssm, but that package cannot be imported ({error}). Install cder's "
            "mamba-ssm extra on a machine with CUDA, or set scan: torch."
        ) from error
    return mamba_chunk_scan_combined(
        x, steps, rates, keys[:, :, None], queries[:, :, None], chunk_size=KERNEL_CHUNK
    )


def chosen_scan(name: str) -> Scan:
    if name == "torch":
        return torch_scan
    if not torch.cuda.is_available():
        raise SetupError("scan is mamba-ssm, which needs a CUDA GPU. Here, set scan: torch.")
    return kernel_scan


class CrossBlock(nn.Module):
    """One direction: each token of `value` is updated from the tokens up to it."""

    def __init__(self, width: int, scan: Scan) -> None:
        super().__init__()
        self.scan = scan
        inner, self.rank = 2 * width, math.ceil(width / 16)
        heads = inner // HEAD_SIZE
        self.norm_query, self.norm_value = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.widen = nn.Linear(width, 2 * inner, bias=False)
        self.conv = nn.Conv1d(inner, inner, 4, padding=3, groups=inner)
        self.select = nn.Linear(inner, self.rank + STATE, bias=False)
        self.step = nn.Linear(self.rank, heads)
        self.query = nn.Sequential(
            nn.Linear(width, inner, bias=False), nn.Linear(inner, STATE, bias=False)
        )
        self.narrow = nn.Linear(inner, width, bias=False)
        self.log_rates = nn.Parameter(torch.linspace(1, STATE, heads).log())
        self.skip = nn.Parameter(torch.ones(heads))
        first_steps = torch.empty(heads).uniform_(math.log(1e-3), math.log(0.1)).exp()
        self.step.bias = nn.Parameter(first_steps.expm1().log())

    def forward(self, query: Tensor, value: Tensor) -> Tensor:
        x, gate = self.widen(self.norm_value(value)).chunk(2, dim=-1)
        x = functional.silu(self.conv(x.mT).mT[:, : value.shape[1]].contiguous())
        low_rank, keys = self.select(x).split([self.rank, STATE], dim=-1)
        steps = functional.softplus(self.step(low_rank))
        x = x.unflatten(-1, (-1, HEAD_SIZE))
        y = self.scan(x, steps, -self.log_rates.exp(), keys, self.query(self.norm_query(query)))
        y = y + self.skip[:, None] * x
        return self.narrow(y.flatten(2) * functional.silu(gate)) + value


class CrossMamba(nn.Module):
    """A forward and a flipped scan, added, so that every token hears of all the others."""

    def __init__(self, width: int, scan: Scan) -> None:
        super().__init__()
        self.ahead, self.back = CrossBlock(width, scan), CrossBlock(width, scan)

    def forward(self, query: Tensor, value: Tensor) -> Tensor:
        return self.ahead(query, value) + self.back(query.flip(1), value.flip(1)).flip(1)
