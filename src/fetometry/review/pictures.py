"""The pictures that the page shows of a file."""

import io
import json

from PIL import Image
from starlette.responses import Response

from fetometry.engines.resampling import rescaled
from fetometry.measuring.reviewing import screen_of
from fetometry.reports.overlays import as_jpeg, overlay_of, surroundings
from fetometry.review import finding_data
from fetometry.review.worklist import Item, Worklist
from fetometry.sources.records import as_shown

_THUMBNAIL_PX = 220


def frame(worklist: Worklist, item: Item, index: int) -> Response:
    """With its panes in a header, so that the two can never be of different frames."""
    shown = (as_shown(result) for result in item.results if result.frame == index)
    shapes = next((result.shapes for result in shown), {})
    screen = screen_of(worklist.scan(item), index, shapes, item.review, worklist.settings)
    file = io.BytesIO()
    Image.fromarray(screen.picture.grey).save(file, "PNG", compress_level=0)
    headers = {"X-Screen": json.dumps(finding_data.panes(screen))}
    return Response(file.getvalue(), media_type="image/png", headers=headers)


def thumbnail(worklist: Worklist, item: Item, finding: int) -> Response:
    result = as_shown(item.results[min(finding, len(item.findings) - 1)])
    pixels = worklist.scan(item).frame(result.frame)
    overlay = overlay_of(result, pixels, surroundings) if result.shapes else None
    if overlay is not None:
        return Response(as_jpeg(overlay), media_type="image/jpeg")
    shrink = _THUMBNAIL_PX / max(pixels.shape)
    small, _ = rescaled(pixels, shrink, shrink)
    file = io.BytesIO()
    Image.fromarray(small).save(file, "JPEG")
    return Response(file.getvalue(), media_type="image/jpeg")
