"""Video, streamed through PyAV."""

from collections.abc import Iterator, Sequence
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
from fetometry.scans.damage import decoding
from fetometry.scans.scan import DEFAULT_FRAMES_PER_S, Pane, Picture, Pictures, Scan, check_limits
from fetometry.scans.spooling import Opener

# Only self-contained formats: a playlist could make FFmpeg open other files or addresses.
_OPTIONS = {"format_whitelist": "mov,avi,asf,matroska,mpegts,mpeg,mpegvideo,h264,hevc"}
# Before PyAV 19, a title that is not UTF-8 kept a file from opening.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
_PLANAR = ("yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p")
_NEUTRAL_CHROMA, _CHROMA_NOISE = 128, 8
_QUARTER_TURN_DEG = 90
_MIN_FOUND_SHARE, _FRAME_COUNT_SLACK = 0.95, 2
"""A whole file may hold this many fewer frames than it declares."""
_FEWEST_CLIP_FRAMES = 2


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
        least, most = int(rows.min()), int(rows.max())
        if max(_NEUTRAL_CHROMA - least, most - _NEUTRAL_CHROMA) > _CHROMA_NOISE:
            return False
    return True


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / _QUARTER_TURN_DEG)


def _picture(frame: av.VideoFrame, reformatter: VideoReformatter) -> Picture:
    turns = _quarter_turns(frame)

    def rgb() -> np.ndarray:
        return np.rot90(frame.reformat(format="rgb24", threads=1).to_ndarray(), turns)

    stored_grey = reformatter.reformat(frame, format="gray", threads=1).to_ndarray()
    grey = np.ascontiguousarray(np.rot90(stored_grey, turns), np.uint8)
    return Picture(grey) if _is_grey(frame) else Picture(grey, rgb)


def _frames_in(packet: "av.Packet[av.VideoStream]") -> Sequence[av.VideoFrame | None]:
    """A damaged packet counts as one frame."""
    if packet.is_corrupt:
        return [None]
    try:
        return packet.decode()
    except av.FFmpegError:
        return [None]


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """None stands for a frame that is damaged, or that was cut off."""
    stream = container.streams.video[0]
    stream.codec_context.thread_count = 1
    count, last_s = 0, 0.0
    with suppress(av.FFmpegError):  # The rest of the file cannot be reached.
        for packet in container.demux(stream):
            for frame in _frames_in(packet):
                count += 1
                if frame is not None:
                    check_limits(frame.width, frame.height, count)
                    last_s = frame.time or 0.0
                yield None if frame is None or frame.is_corrupt else frame
    # FFmpeg ends quietly where a file was cut between two frames.
    count_by_time = last_s * float(stream.average_rate or 0)
    if max(count, count_by_time) < _MIN_FOUND_SHARE * stream.frames - _FRAME_COUNT_SLACK:
        yield from repeat(None, stream.frames - count)


def video_pictures(file: BinaryIO, start: int) -> Pictures:
    with decoding("video"), _open(file) as container:
        reformatter = VideoReformatter()
        first_size = None
        for index, frame in enumerate(_decoded(container)):
            if frame is not None and first_size is None:
                first_size = frame.width, frame.height
            if index < start:
                continue
            if frame is None or (frame.width, frame.height) != first_size:
                yield None  # A stream may change its size midway, and the scale with it.
            else:
                yield _picture(frame, reformatter)


def _pixel_width(container: InputContainer) -> float:
    """As a multiple of a pixel's height."""
    return float(container.streams.video[0].sample_aspect_ratio or 1)


def pixel_aspect_of(file: BinaryIO) -> float:
    with decoding("video"), _open(file) as container:
        return 1 / _pixel_width(container)


def _upright_pane(container: InputContainer) -> Pane:
    pixel_width = _pixel_width(container)
    first = next((frame for frame in _decoded(container) if frame), None)
    if first is None:
        raise EOFError
    if _quarter_turns(first) % 2:
        return Pane(Box(0, 0, first.height, first.width), pixel_aspect=pixel_width)
    return Pane(Box(0, 0, first.width, first.height), pixel_aspect=1 / pixel_width)


def read_video(source: str, opener: Opener) -> Scan:
    def pictures_from(start: int) -> Pictures:
        with opener() as file:
            yield from video_pictures(file, start)

    with opener() as file, decoding("video"), _open(file) as container:
        stream = container.streams.video[0]
        frames_per_s = float(stream.average_rate or DEFAULT_FRAMES_PER_S)
        frame_count = stream.frames
        if not frame_count:
            duration_s = (container.duration or 0) / av.time_base
            frame_count = max(round(duration_s * frames_per_s), _FEWEST_CLIP_FRAMES)
        check_limits(stream.codec_context.width, stream.codec_context.height, frame_count)
        pane = _upright_pane(container)
    return Scan(source, (pane,), pictures_from, frame_count, frames_per_s)
