"""Video that arrives as it is made: from a camera, a stream's address or standard input."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from modeseek._core.checks import import_extra
from modeseek._core.threads import read_ahead
from modeseek.io.video._codecs import time_frames
from modeseek.io.video._frame import TimedFrame

PATIENCE = 10.0  # seconds without a frame, after which a source has stalled

_ADDRESS = re.compile(r"(https?|rtsps?|rtmps?|rtp|udp|tcp|srt)://.*", re.IGNORECASE)
_CAMERA = re.compile(r"camera(?::(.+))?|/dev/video(\d+)")
_NETWORK = "http,https,tcp,tls,udp,rtp,rtsp,rtmp,rtmps,srt,crypto"  # so a playlist names no file
_PROBE = {"analyzeduration": "200000"}  # microseconds, by which the first frame is late


class StalledError(ValueError):
    """A live source stopped giving frames without ending."""


def is_live(source: object) -> bool:
    """Whether it is "-", a stream's address, or a camera."""
    return isinstance(source, str) and bool(
        source == "-" or _ADDRESS.fullmatch(source) or _CAMERA.fullmatch(source)
    )


def name_source(source: str) -> str:
    """For messages, without the password or the token that an address may hold."""
    if not _ADDRESS.fullmatch(source):
        return "standard input" if source == "-" else source
    parts = urlsplit(source)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def decode_live(source: str, start: int) -> Iterator[TimedFrame]:
    """The frames as they come. Damaged ones are passed over, since they cannot be read again."""
    try:
        yield from read_ahead(_decode(source, start), patience=PATIENCE)
    except TimeoutError:
        raise StalledError(
            f"{name_source(source)} gave no frame for {PATIENCE:g} seconds"
        ) from None


def _decode(source: str, start: int) -> Iterator[TimedFrame]:
    av = import_extra("av", "video")
    try:
        container = av.open(**_describe(source), timeout=2 * PATIENCE)
    except (av.FFmpegError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "this build of FFmpeg cannot read it"
        raise ValueError(f"{name_source(source)} could not be opened: {reason}") from None
    with container:
        if (stream := container.streams.best("video")) is None:
            raise ValueError(f"{name_source(source)} holds no video")

        def decode() -> Iterator[Any]:
            for packet in container.demux(stream):
                with suppress(av.InvalidDataError):
                    yield from packet.decode()

        # Many servers end a stream by closing the connection, which FFmpeg takes for an error.
        with suppress(av.FFmpegError):
            yield from time_frames(av, container, stream, decode(), start)


def _describe(source: str) -> dict[str, Any]:
    """The arguments of PyAV's ``open``."""
    if source == "-":
        return {"file": "pipe:0", "container_options": {"protocol_whitelist": "pipe", **_PROBE}}
    if camera := _CAMERA.fullmatch(source):
        name = camera[1] or camera[2] or "0"
        devices = {"darwin": ("avfoundation", name), "win32": ("dshow", f"video={name}")}
        driver, device = devices.get(sys.platform, ("v4l2", f"/dev/video{name}"))
        return {"file": device, "format": driver}
    return {"file": source, "container_options": {"protocol_whitelist": _NETWORK, **_PROBE}}
