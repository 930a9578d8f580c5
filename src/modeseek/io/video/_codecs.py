"""Decoding and encoding video with PyAV, which is imported late: it can hang ``cv2.imshow``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.checks import import_extra
from modeseek._core.docs import documented
from modeseek.io.files import PathLike, check_suffix, reading, staged
from modeseek.io.video._damage import follows_hole, has_hole, refusing_skips
from modeseek.io.video._frame import TimedFrame

_ENCODERS = {
    ".mp4": ("libx264", {"crf": "20", "preset": "veryfast"}),
    ".webm": ("libvpx-vp9", {"crf": "30", "b": "0", "deadline": "realtime", "cpu-used": "6"}),
}
VIDEO_SUFFIXES = tuple(_ENCODERS)

_TICK = Fraction(1, 90_000)
_SLACK = 0.25  # seconds by which a whole file's stated length may be out
_BT709 = 1  # FFmpeg's code for the colours of HD video
_LIMITED_RANGE = 1  # and for values from 16 to 235


def decode_video(path: Path, start: int) -> Iterator[TimedFrame]:
    """The frames of a file from `start`. One that is cut short ends in an error."""
    av = import_extra("av", "video")
    with reading(path), _open(av, path) as container:
        stream = container.streams.best("video")
        # FFmpeg would show a text file as a terminal does.
        if stream is None or container.format.name == "tty":
            raise ValueError("it holds no video")
        # Threads that work ahead drop the errors that they meet.
        stream.codec_context.thread_type = "SLICE"
        frames = _decode(av, container, stream, float(1 / Fraction(stream.guessed_rate or 30)))
        yield from time_frames(av, container, stream, frames, start)


def time_frames(
    av: Any, container: Any, stream: Any, frames: Iterator[Any], start: int
) -> Iterator[TimedFrame]:
    """A stream's decoded frames from `start`, upright and with their times."""
    step = 1 / Fraction(stream.guessed_rate or 30)
    n_frames = stream.frames or round((container.duration or 0) / av.time_base / step) or None
    aspect = Fraction(stream.sample_aspect_ratio or 1)
    converter, origin, time = av.video.reformatter.VideoReformatter(), None, -step
    for number, frame in enumerate(frames):
        # AVI stores only the order of decoding, so FFmpeg's times of showing are guesses.
        ticks = frame.dts if container.format.name == "avi" else frame.pts
        stamp = None if ticks is None else ticks * stream.time_base
        origin = (stamp or 0) if origin is None else origin
        time = stamp - origin if stamp is not None and stamp - origin > time else time + step
        if number >= start:
            stored = _to_array(frame, converter)
            pixels, is_swapped = _turn_upright(stored, frame)
            yield TimedFrame(number, time, pixels, n_frames, 1 / aspect if is_swapped else aspect)


def _open(av: Any, path: Path) -> Any:
    try:
        # A playlist may name files, but not addresses.
        options = {"protocol_whitelist": "file"}
        # Before version 19, a title that is not UTF-8 is an error unless it is ignored.
        lenient = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
        with refusing_skips(av):
            return av.open(str(path.resolve()), container_options=options, **lenient)
    except av.FFmpegError:
        raise ValueError("it is not a video, or is too damaged to open") from None


def _demux(av: Any, container: Any) -> Iterator[Any]:
    packets = container.demux()
    while True:
        with refusing_skips(av):
            packet = next(packets, None)
        if packet is None:
            return
        yield packet


def _decode(av: Any, container: Any, stream: Any, step: float) -> Iterator[Any]:
    n_packets, reached, has_started, before = 0, 0.0, False, None
    try:
        for packet in _demux(av, container):
            if (stamp := packet.pts or packet.dts) is not None:
                reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index != stream.index:
                continue
            if (
                packet.is_corrupt
                or has_hole(packet)
                or (before and follows_hole(packet, before, step))
            ):
                raise ValueError("it is damaged")
            n_packets, before = n_packets + (packet.size > 0), packet
            # A clip that was cut losslessly may start with frames that depend on earlier ones.
            has_started |= packet.is_keyframe
            with nullcontext() if has_started else suppress(av.InvalidDataError):
                frames = packet.decode()
                if any(frame.is_corrupt for frame in frames):
                    raise ValueError("it is damaged")
                yield from frames
    except av.FFmpegError:
        raise ValueError("it is damaged") from None
    # Neither count alone is proof: an AVI counts dropped frames, and sound can outlast pictures.
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # whose duration is scaled to the bytes that remain
        stated = float(stream.frames * stream.time_base)
    is_exact = container.format.name == "asf" and len(container.streams) == 1
    slack = 1.5 * step if stream.frames else 2 * step + (0 if is_exact else _SLACK)
    if (n_packets < stream.frames or not stream.frames) and reached < stated - slack:
        raise ValueError(f"it is cut short, at {reached:.2f} of its {stated:.2f} seconds")


def _to_array(frame: Any, converter: Any) -> Array:
    is_deep = max(component.bits for component in frame.format.components) > 8
    if frame.format.name.startswith(("gray", "ya", "mono")):
        layout = "gray16le" if is_deep else "gray"
    else:
        layout = "rgb48le" if is_deep else "rgb24"
    return converter.reformat(frame, format=layout).to_ndarray()


def _turn_upright(pixels: Array, frame: Any) -> tuple[Array, bool]:
    """Apply the quarter turns and mirroring that a phone records."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    is_swapped = abs(b) > abs(a)
    down, across = (b, c) if is_swapped else (d, a)
    pixels = pixels.swapaxes(0, 1) if is_swapped else pixels
    return pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1], is_swapped


@documented()
@contextmanager
def write_video(
    path: PathLike, *, pixel_aspect: Fraction = Fraction(1)
) -> Iterator[Callable[[Array, float | Fraction], None]]:
    """Write an MP4 or WebM that browsers play. Needs the ``video`` extra.

    The block is given a function that takes each 8-bit RGB picture and its time in seconds. An
    odd width or height is made even by repeating the edge.

    Parameters
    ----------
    pixel_aspect : Fraction
        The width of a pixel over its height.

    Yields
    ------
    callable
        ``add(picture, seconds)``, to be called for each frame.
    """
    av = import_extra("av", "video")
    suffix = check_suffix(Path(path), VIDEO_SUFFIXES)
    options = {"movflags": "+faststart"} if suffix == ".mp4" else {}
    with staged(Path(path)) as draft, av.open(str(draft), "w", options=options) as container:
        encoder, settings = _ENCODERS[suffix]
        stream = container.add_stream(encoder, options=settings, time_base=_TICK)
        converter, stamps = av.video.reformatter.VideoReformatter(), [-1, -1]

        def mux(packets: list[Any]) -> None:
            for packet in packets:
                # Without this the last frame would have no length, and players would drop it.
                packet.duration = stamps[1] - stamps[0] if stamps[0] >= 0 else int(1 / _TICK / 30)
                container.mux(packet)

        def add(picture: Array, time: float | Fraction) -> None:
            n_rows, n_columns = picture.shape[:2]
            if n_rows % 2 or n_columns % 2:
                picture = np.pad(picture, [(0, n_rows % 2), (0, n_columns % 2), (0, 0)], "edge")
            if stamps[1] < 0:
                _configure(stream.codec_context, picture.shape, pixel_aspect)
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame = converter.reformat(
                frame, format="yuv420p", dst_colorspace="itu709", dst_color_range="MPEG"
            )
            stamps[:] = stamps[1], max(round(time / _TICK), stamps[1] + 1)
            frame.pts, frame.time_base = stamps[1], _TICK
            mux(stream.encode(frame))

        yield add
        if stamps[1] < 0:
            raise ValueError(f"{Path(path).name}: a video needs at least one frame")
        mux(stream.encode())


def _configure(codec: Any, shape: tuple[int, ...], pixel_aspect: Fraction) -> None:
    codec.height, codec.width, codec.pix_fmt = *shape[:2], "yuv420p"
    codec.time_base, codec.sample_aspect_ratio, codec.thread_type = _TICK, pixel_aspect, "AUTO"
    codec.colorspace, codec.color_range = _BT709, _LIMITED_RANGE
    codec.max_b_frames = 0  # reordered frames lose their uneven times in some players
