"""What the entry point names: a `fastresample.plan.Backend`."""

from . import _runtime

api_version = 1
device = "cuda"
features = frozenset({"argmax", "device_filters", "exact_nodata", "full_warp", "min_valid", "vote", "warp"})
unavailable = _runtime.unavailable
prepare = _runtime.Job
