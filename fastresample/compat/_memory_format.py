"""Our results follow the input's order in memory, but callers of torch's functions may `view` them."""

import torch

from .._arrays.channels_last import is_channels_last


def in_torch_format(result: torch.Tensor, input: torch.Tensor) -> torch.Tensor:
    """`result`, made contiguous unless `input` is channels-last."""
    return result if input.is_contiguous() or is_channels_last(input.shape, input.stride()) else result.contiguous()
