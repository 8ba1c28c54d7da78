"""Reproduces the processors of transformers and timm from their configs."""
