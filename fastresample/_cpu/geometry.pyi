from collections.abc import Sequence

class Geometry:
    def link(
        self, source_shape: Sequence[int], shape: Sequence[int], resized: list[int], source_size: int, target_size: int
    ) -> Geometry: ...
    def can_fuse(self) -> bool: ...
