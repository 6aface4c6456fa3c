"""What any camera's picture may need. Drivers import this, so OpenCV is loaded only when it is used."""

from typing import Any

import numpy as np

from towerwatch.samples import Image

_BLACK, _WHITE = 16, 235
_FEWEST_DEEP_BITS = 10


class Levels:
    """Scales one camera's brightness so that black is 0 and white 255."""

    def __init__(self) -> None:
        self._used_bits = _FEWEST_DEEP_BITS

    def __call__(self, image: Any, bits: int, limited: bool = False) -> Any:
        """A `limited` picture has video's range, which in 8 bits is 16 to 235."""
        import cv2

        if bits == 16:
            # Infrared cameras put 10 or 12 bits in 16, which would look black.
            bits = self._used_bits = max(self._used_bits, int(image.max()).bit_length())
            limited &= bits == 16
        if not limited:
            return image if bits == 8 else cv2.convertScaleAbs(image, alpha=2 ** (8 - bits))
        gain = 255 / (_WHITE - _BLACK)
        return cv2.addWeighted(image, gain / 2 ** (bits - 8), image, 0, -_BLACK * gain, dtype=cv2.CV_8U)


def with_square_pixels(image: Any, aspect: float) -> Image:
    """The face models know only faces of a natural shape."""
    import cv2

    if aspect != 1:
        image = cv2.resize(image, None, fx=max(aspect, 1), fy=max(1 / aspect, 1))
    return np.ascontiguousarray(image, dtype=np.uint8)
