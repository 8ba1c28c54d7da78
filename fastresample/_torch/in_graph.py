"""The entry points, marked so that Dynamo leaves their Python for the next stage to run on fake tensors."""

import torch

from . import entry

resize = torch.compiler.allow_in_graph(entry.resize)  # type: ignore[no-untyped-call]
upfirdn2d = torch.compiler.allow_in_graph(entry.upfirdn2d)  # type: ignore[no-untyped-call]
