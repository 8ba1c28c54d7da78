"""Fast, accurate resampling of images, tensors and volumes."""

from . import plan
from ._api.config import get_num_threads, set_num_threads, show_config
from ._api.identify import identify
from ._api.labels import resize_argmax, resize_labels
from ._api.resize import resize
from ._api.upfirdn import upfirdn2d
from ._api.warp import remap, remap_labels, warp, warp_labels
from ._preprocess.preprocessor import Preprocessor
from ._quantized import Quantized
from ._run.backends import backends
from ._version import __version__

__all__ = [
    "Preprocessor",
    "Quantized",
    "__version__",
    "backends",
    "get_num_threads",
    "identify",
    "plan",
    "remap",
    "remap_labels",
    "resize",
    "resize_argmax",
    "resize_labels",
    "set_num_threads",
    "show_config",
    "upfirdn2d",
    "warp",
    "warp_labels",
]
