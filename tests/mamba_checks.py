"""Comparing two implementations of CrossMamba's scan."""

import torch


def scan_arguments(length, dtype=torch.float32, device="cpu"):
    torch.manual_seed(length)
    x, keys, queries = torch.randn(2, length, 4, 16), *torch.randn(2, 2, length, 16)
    steps, rates = torch.rand(2, length, 4) * 0.3, -torch.rand(4) * 4
    return tuple(part.to(device, dtype) for part in (x, steps, rates, keys, queries))


def assert_same_scan(first, second, arguments, tolerance):
    """Outputs and gradients agree, relative to their largest value. Returns the worst gap."""
    results = []
    for scan in (first, second):
        leaves = [part.clone().requires_grad_() for part in arguments]
        output = scan(*leaves)
        probe = torch.linspace(-9, 9, output.numel()).sin().view(output.shape).to(output)
        results.append(
            [
                output.detach(),
                *torch.autograd.grad((output * probe).sum(), leaves, materialize_grads=True),
            ]
        )
    gaps = [(a - b).abs().max() / b.abs().max().clamp(min=1) for a, b in zip(*results, strict=True)]
    assert all(gap < tolerance for gap in gaps), gaps
    return float(max(gaps))
