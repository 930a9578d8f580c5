"""Video as a stream of upright frames: from a file, a folder of pictures, or a stack."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

from modeseek._core.arrays import Array, ChannelAxis
from modeseek._core.checks import OptionError, check_count, check_positive
from modeseek._core.docs import documented
from modeseek.io.files import IMAGE_SUFFIXES, PathLike, is_dicom, reading
from modeseek.io.images import load_image, read_image
from modeseek.io.video._frame import TimedFrame
from modeseek.io.video._live import decode_live, is_live, name_source

_USUAL_FPS = 30  # for frames that have no times
_STACK_SUFFIXES = (".tif", ".tiff", ".npy")


@dataclass(frozen=True)
class Video:
    """Frames from `read_video`. Iterating gives their pixels, and starts again each time.

    Attributes
    ----------
    path, start, end, fps
        As given to `read_video`.
    address : str or None
        Of a live source, for which `path` means nothing.
    """

    path: Path
    start: int
    end: int | None
    fps: float | None
    address: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """The path, or what kind of live source it is."""
        return name_source(self.address) if self.address else str(self.path)

    def __iter__(self) -> Iterator[Array]:
        return (frame.pixels for frame in self.timed())

    def timed(self) -> Iterator[TimedFrame]:
        """The frames with their numbers and times.

        Yields
        ------
        TimedFrame
            Each frame in turn.
        """
        frames: Iterator[TimedFrame]
        if self.address:
            frames = decode_live(self.address, self.start)
        elif self.path.is_dir() or self.path.suffix.lower() in _STACK_SUFFIXES:
            frames = self._read_pictures()
        elif is_dicom(self.path) or self.path.suffix.lower() == ".gif":
            frames = itertools.islice(self._read_animation(), self.start, None)
        else:
            from modeseek.io.video._codecs import decode_video

            frames = decode_video(self.path, self.start)
        count = None if self.end is None else self.end + 1 - self.start
        frame = None
        for frame in itertools.islice(frames, count):
            yield frame._replace(time=self._find_time(frame.number)) if self.fps else frame
        if frame is None:
            raise ValueError(f"{self.name} has no frame {self.start}")

    def files(self) -> list[Path]:
        """The video's file, or its folder's pictures with 2 before 10.

        Returns
        -------
        list of Path
            In the order of the frames.
        """
        if self.address or not self.path.is_dir():
            return [] if self.address else [self.path]
        folder = self.path / "img" if (self.path / "img").is_dir() else self.path  # as in OTB
        pictures = [
            path
            for path in folder.iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "." and not path.is_dir()
        ]
        if not pictures:
            raise ValueError(f"{self.path} holds no pictures")
        numbered = [path for path in pictures if re.search(r"\d", path.stem)]
        # Among numbered frames, a picture with no number is a cover or a thumbnail.
        return _sort_naturally(numbered if 2 * len(numbered) > len(pictures) else pictures)

    def _read_pictures(self) -> Iterator[TimedFrame]:
        pictures: Iterator[Array]
        if self.path.is_dir():
            files = self.files()
            n_frames, pictures = len(files), map(read_image, files[self.start :])
        elif (first := load_image(self.path, channel_axis=self._find_stack_bands())).n_pages > 1:
            n_frames, pictures = first.n_pages, self._read_pages()
        else:
            stack = first.bands_last.reshape(-1, *first.bands_last.shape[-3:])
            stack = stack[..., 0] if stack.shape[-1] == 1 else stack
            if stack.shape[3:] not in ((), (3,), (4,)):
                raise ValueError(
                    f"{self.path}: a stack must be (frames, rows, columns), with 3 bands last if "
                    f"it is in colour, but its shape is {first.pixels.shape}"
                )
            n_frames, pictures = len(stack), iter(stack[self.start :])
        for number, pixels in enumerate(pictures, self.start):
            yield TimedFrame(number, self._find_time(number), pixels, n_frames)

    def _read_pages(self) -> Iterator[Array]:
        from modeseek.io.images import read_tiff_pages

        with reading(self.path):
            yield from (page.pixels for page in read_tiff_pages(self.path, self.start))

    def _read_animation(self) -> Iterator[TimedFrame]:
        from modeseek.io.images import read_cine, read_gif

        with reading(self.path):
            time, read = Fraction(0), read_cine if is_dicom(self.path) else read_gif
            for number, (pixels, milliseconds, n_frames) in enumerate(read(self.path)):
                yield TimedFrame(number, time, pixels, n_frames)
                time += Fraction(str(milliseconds)) / 1000 if milliseconds else self._find_time(1)

    def _find_stack_bands(self) -> ChannelAxis:
        if self.path.suffix.lower() != ".npy":
            return "auto"
        with reading(self.path):
            return None if np.load(self.path, "r").ndim == 3 else -1

    def _find_time(self, number: int) -> Fraction:
        return number / Fraction(self.fps or _USUAL_FPS)


@documented()
def read_video(
    path: PathLike, *, start: int = 0, end: int | None = None, fps: float | None = None
) -> Video:
    """The upright frames of a video, grey or RGB at its own depth, read as they are asked for.

    Parameters
    ----------
    path : path
        A video file, which needs the ``video`` extra; a folder of pictures, taken in natural
        order; a TIFF or NPY stack; a GIF; or a DICOM cine. As a string, also a live source: a
        stream's address, "camera" or "camera:1", or "-" for standard input.
    fps : float
        Frames a second. If not given, a video has its own times, and pictures come at 30.
    start : int
        The first frame to give, counted from 0.
    end : int
        The last frame to give. By default the video's last.

    Returns
    -------
    Video
        An iterable of frames.
    """
    start = check_count("start", start, least=0)
    if end is not None and check_count("end", end, least=0) < start:
        raise OptionError(f"end must not come before the start, but is {end}")
    fps = None if fps is None else check_positive("fps", fps)
    if is_live(path) and not (path == "camera" and Path(path).exists()):
        return Video(Path(), start, end, fps, str(path))
    Path(path).stat()  # so that a wrong path is not taken for an empty clip
    return Video(Path(path), start, end, fps)


def _sort_naturally(paths: list[Path]) -> list[Path]:
    def split(path: Path, number: str) -> tuple[Decimal | str, ...]:
        parts = re.split(number, path.stem.casefold())
        return tuple(Decimal(part) if at % 2 else part for at, part in enumerate(parts))

    # Where 1.1 and 1.10 both occur, the point only separates two counters.
    decimal, whole = r"(\d+(?:\.\d+)?)", r"(\d+)"
    n_decimal, n_whole = (len({split(path, kind) for path in paths}) for kind in (decimal, whole))
    return sorted(
        paths, key=lambda p: (split(p, whole if n_decimal < n_whole else decimal), p.name)
    )
