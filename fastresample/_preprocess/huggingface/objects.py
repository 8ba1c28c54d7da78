"""Reads the class and the settings of a processor object. transformers itself is never imported."""

import functools
import re
from typing import Any

from .model import Processor, Settings
from .processors import ALIASES, REFUSED, ROWS, UNSUPPORTED

# These methods do not take part in making pixels.
_NOT_STEPS = re.compile("__|post_process|from_|to_|get_.*_dict|get_num|save_|push_|register_|sample_frames|_upload")


def is_processor(source: Any) -> bool:
    return any(base.__module__.startswith("transformers.") for base in type(source).__mro__)


@functools.lru_cache(256)
def _row_and_steps(kind: type) -> tuple[str, list[str]]:
    own = next((base for base in kind.__mro__ if base.__module__.startswith("transformers.")), kind)
    name = re.sub("(Image)?Processor(Fast|Pil)?$", "", own.__name__)
    steps = [step for step in dir(own) if callable(getattr(own, step, None)) and not _NOT_STEPS.match(step)]
    return ALIASES.get(name, name), steps


def row_name(processor: Any) -> str:
    """Returns the processor's key in `ROWS`, unless a subclass or an assignment has replaced one of its steps."""
    name, steps = _row_and_steps(type(processor))  # type: ignore[arg-type]
    if name not in ROWS:
        raise ValueError(f"a {type(processor).__name__} cannot be honoured: {REFUSED.get(name, UNSUPPORTED)}")
    for step in steps:
        if not str(getattr(getattr(processor, step), "__module__", "")).startswith("transformers."):
            raise ValueError(
                f"this {type(processor).__name__} has its own {step}, which cannot be honoured: {UNSUPPORTED}"
            )
    return name


def settings_of(processor: Any, options: Settings, spec: Processor) -> dict[str, Any]:
    """Returns the config that a call with these `options` follows."""
    config: Settings = {key: options[key] if key in options else getattr(processor, key, None) for key in spec.defaults}
    return {key: dict(value) if type(value).__name__ == "SizeDict" else value for key, value in config.items()}
