"""Pictures as the browser takes them."""

import base64
import io
from typing import Any

from PIL import Image

from modeseek._core.arrays import Array


def to_jpeg(picture: Array) -> bytes:
    """8-bit grey or RGB."""
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return file.getvalue()


def to_png(figure: Any) -> bytes:
    """A Matplotlib figure."""
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def to_address(contents: bytes, kind: str = "jpeg") -> str:
    """A picture inside its own address, so that the server need serve no file."""
    return f"data:image/{kind};base64,{base64.b64encode(contents).decode()}"
