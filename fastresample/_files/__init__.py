"""Image files: their frames of pixels and what those mean. `stills` needs the extra ``files``, and the rest ``cli``."""
