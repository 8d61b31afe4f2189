"""The most pixels that a frame may have."""

from ..errors import FacesieveError, ImageError

MAX_PIXELS = 256_000_000


def check_size(name: str, width: float, height: float, error: type[FacesieveError] = ImageError) -> None:
    if width * height > MAX_PIXELS:
        raise error(too_large(name))


def too_large(name: str) -> str:
    return f"{name} is larger than {MAX_PIXELS // 10**6} megapixels, the limit for a frame"
