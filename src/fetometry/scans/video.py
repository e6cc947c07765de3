"""Video, streamed through PyAV."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box
from fetometry.model.vocabulary import Reason
from fetometry.scans.scan import Pane, Picture, Pictures, Scan, check_limits, decoding

# Only self-contained formats: a playlist could make FFmpeg open other files or addresses.
_OPTIONS = {"format_whitelist": "mov,avi,asf,matroska,mpegts,mpeg,mpegvideo,h264,hevc"}
# Before PyAV 19, a title that is not UTF-8 kept a file from opening.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
_PLANAR = ("yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p")
_CHROMA_NOISE = 8


def _open(file: BinaryIO) -> InputContainer:
    container: InputContainer = av.open(file, "r", options=_OPTIONS, **_ANY_TAGS)
    if not container.streams.video:
        raise NoMeasurement(Reason.NO_PIXELS, "The file has no video track. Export it with one.")
    if container.streams.video[0].codec_context is None:
        message = "The video's codec has no decoder. Export it as H.264."
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, message)
    return container


def _is_grey(frame: av.VideoFrame) -> bool:
    """Looking at the stored chroma costs a tenth of converting it."""
    if frame.format.name not in _PLANAR:
        return False
    for plane in frame.planes[1:]:
        rows = np.asarray(plane).reshape(-1, plane.line_size)[:, : plane.width]
        if rows.min() < 128 - _CHROMA_NOISE or rows.max() > 128 + _CHROMA_NOISE:
            return False
    return True


def _picture(frame: av.VideoFrame, reformatter: VideoReformatter) -> Picture:
    turns = round(frame.rotation / 90)

    def rgb() -> np.ndarray:
        return np.rot90(frame.reformat(format="rgb24", threads=1).to_ndarray(), turns)

    grey = reformatter.reformat(frame, format="gray", threads=1).to_ndarray()
    return Picture(np.ascontiguousarray(np.rot90(grey, turns)), None if _is_grey(frame) else rgb)


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """None stands for a frame that is damaged, or that was cut off."""
    stream = container.streams.video[0]
    stream.codec_context.thread_count = 1
    count, last_s = 0, 0.0
    with suppress(av.FFmpegError):  # The rest of the file cannot be reached.
        for packet in container.demux(stream):
            try:
                frames: Sequence[av.VideoFrame | None] = (
                    [None] if packet.is_corrupt else packet.decode()
                )
            except av.FFmpegError:
                frames = [None]
            for frame in frames:
                count += 1
                if frame is not None:
                    check_limits(frame.width, frame.height, count)
                    last_s = frame.time or 0.0
                yield None if frame is None or frame.is_corrupt else frame
    # FFmpeg ends quietly where a file was cut between two frames.
    if max(count, last_s * float(stream.average_rate or 0)) < 0.95 * stream.frames - 2:
        yield from repeat(None, stream.frames - count)


def video_pictures(file: BinaryIO, start: int) -> Pictures:
    with decoding("video"), _open(file) as container:
        reformatter, first_size = VideoReformatter(), None
        for index, frame in enumerate(_decoded(container)):
            size = frame and (frame.width, frame.height)
            first_size = first_size or size
            if index >= start:
                # A stream may change its size midway, and the scale with it.
                yield _picture(frame, reformatter) if frame and size == first_size else None


def pixel_aspect_of(file: BinaryIO) -> float:
    with decoding("video"), _open(file) as container:
        return 1 / float(container.streams.video[0].sample_aspect_ratio or 1)


def read_video(source: str, opener: Callable[[], BinaryIO]) -> Scan:
    def pictures_from(start: int) -> Pictures:
        with opener() as file:
            yield from video_pictures(file, start)

    with opener() as file, decoding("video"), _open(file) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate or 25)
        count = stream.frames or round((container.duration or 0) / av.time_base * rate)
        check_limits(stream.codec_context.width, stream.codec_context.height, count)
        pixel_width = float(stream.sample_aspect_ratio or 1)
        stream_frames = stream.frames
        first = next(filter(None, _decoded(container)))
        if round(first.rotation / 90) % 2:
            pane = Pane(Box(0, 0, first.height, first.width), pixel_aspect=pixel_width)
        else:
            pane = Pane(Box(0, 0, first.width, first.height), pixel_aspect=1 / pixel_width)
    return Scan(source, (pane,), pictures_from, max(count, 2) if not stream_frames else count, rate)
