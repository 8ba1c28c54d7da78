"""Decodes the pixels of image files, for a `Preprocessor` and for the command. It needs the extra ``files``."""
