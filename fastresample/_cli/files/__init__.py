"""The converter: image files as frames and their meaning. It needs the extra ``cli``."""
