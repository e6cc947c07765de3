"""Video, streamed through PyAV."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from fetometry.errors import NoMeasurement
from fetometry.geometry import Box, Frame
from fetometry.scans.scan import Pane, Scan, check_limits, decoding
from fetometry.vocabulary import Reason

# Only self-contained formats: a playlist could make FFmpeg open other files or addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpegts,mpeg,mpegvideo,h264,hevc"}


def _open(file: BinaryIO) -> InputContainer:
    container = av.open(file, "r", options=_OPTIONS, metadata_errors="ignore")
    if not container.streams.video:
        raise NoMeasurement(Reason.NO_PIXELS, "The file has no video track. Export it with one.")
    if container.streams.video[0].codec_context is None:
        message = "The video's codec has no decoder. Export it as H.264."
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, message)
    return container


def video_frames(file: BinaryIO, start: int) -> Iterator[Frame]:
    with decoding("video"), _open(file) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        reformatter = av.video.reformatter.VideoReformatter()
        decoded, last_s = 0, 0.0
        for decoded, frame in enumerate(container.decode(stream), 1):
            check_limits(frame.width, frame.height, decoded)
            last_s = frame.time or 0.0
            if decoded > start:
                grey = reformatter.reformat(frame, format="gray", threads=1).to_ndarray()
                yield np.ascontiguousarray(np.rot90(grey, round(frame.rotation / 90)))
        # FFmpeg ends quietly where a file was cut between two frames.
        reached = max(decoded, last_s * float(stream.average_rate or 0))
        if reached < 0.95 * stream.frames - 2 or not decoded:
            raise EOFError


def read_video(source: str, opener: Callable[[], BinaryIO]) -> Scan:
    def frames_from(start: int) -> Iterator[Frame]:
        with opener() as file:
            yield from video_frames(file, start)

    with opener() as file, decoding("video"), _open(file) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate or 25)
        count = stream.frames or round((container.duration or 0) / av.time_base * rate)
        check_limits(stream.width, stream.height, count)
        pixel_width = float(stream.sample_aspect_ratio or 1)
        first = next(container.decode(stream))
        if round(first.rotation / 90) % 2:
            pane = Pane(Box(0, 0, first.height, first.width), pixel_aspect=pixel_width)
        else:
            pane = Pane(Box(0, 0, first.width, first.height), pixel_aspect=1 / pixel_width)
    return Scan(source, (pane,), frames_from, count or 2, rate)
