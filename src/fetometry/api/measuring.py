"""`measure` and `measure_many`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

from fetometry.api.calls import checking_arguments
from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.model.anatomy import Plane
from fetometry.model.arguments import PathLike, path_of
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName
from fetometry.services.measure import results_of, results_of_frames, results_of_many
from fetometry.services.options import Options

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from fetometry.results import Result
    from fetometry.scans.reading import Source


@checking_arguments
def measure(
    source: "Source | Iterator[ArrayLike]",
    *,
    name: str | None = None,
    engine: EngineName | str | None = None,
    plane: Plane | str | None = None,
    model: PathLike | None = None,
    mm_per_pixel: float | tuple[float, float] | None = None,
    ruler_mm: float | None = None,
    ignore_ruler: bool = False,
    ignore_header_scale: bool = False,
    every_frame: bool = False,
    radius_px: float | None = None,
    decisions: PathLike | None = None,
    force: bool = False,
) -> "list[Result]":
    """Recognise and measure one scan or clip, in this process. It is safe to call from threads.

    Args:
        source: A path, a file's bytes, a file opened in binary mode, a pydicom dataset, a PIL
            image, a grey or RGB array, or a `Scan`. A stack, list or iterator of arrays is a
            clip. For results while its frames still arrive, use `LiveClip`.
        name: What its results call it. By default this is its path.
        engine: "net", "cpbt" or "invariant". By default it is the model's own, or "net".
        plane: "head", "abdomen", "femur" or "thorax", if you know the view.
        model: A model file from `fetometry train`.
        mm_per_pixel: The scale, as one number or as (across, down).
        ruler_mm: The distance between the nearest ticks of a ruler on the screen.
        ignore_ruler: Neither scale nor check by the screen's ruler, but for `ruler_mm`.
        ignore_header_scale: Do not use a DICOM header's scale.
        every_frame: Give a result for every frame of a clip, and not one for each finding.
        radius_px: The heart's radius, for the invariant engine.
        decisions: The file of `fetometry review`, whose decisions then apply to a path.
        force: For benchmarks: put the engine's best guess in each refusal's `forced`.

    Returns:
        One result for a still image, one for each measured pane of a split screen, and one for
        each finding of a clip. An input that gives no number gives one result that says why.

    Raises:
        UsageError: An option is wrong, or `source` is of none of those kinds.

    Example:
        >>> (result,) = fetometry.measure("scans/head.png", mm_per_pixel=0.15)
        >>> str(result.plane), result.measurements["HC"].unit
        ('head', 'mm')
    """
    if not isinstance(name, str | None):
        raise UsageError(f"The name should be text, not {type(name).__name__}.")
    options = Options.of(
        engine=engine,
        plane=plane,
        model=model,
        mm_per_pixel=mm_per_pixel,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
        every_frame=every_frame,
        radius_px=radius_px,
        decisions=decisions,
        force=force,
    )
    is_open_file = hasattr(source, "read")
    if isinstance(source, Iterator) and not is_open_file:
        return results_of_frames(cast("Iterator[ArrayLike]", source), options, name)
    return results_of(cast("Source", source), options, name)


@checking_arguments
def measure_many(
    paths: PathLike | Iterable[PathLike],
    *,
    engine: EngineName | str | None = None,
    plane: Plane | str | None = None,
    model: PathLike | None = None,
    mm_per_pixel: float | tuple[float, float] | None = None,
    scales: PathLike | None = None,
    ruler_mm: float | None = None,
    ignore_ruler: bool = False,
    ignore_header_scale: bool = False,
    every_frame: bool = False,
    radius_px: float | None = None,
    decisions: PathLike | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
) -> "Iterator[Result]":
    """Measure files and folders on all cores, or on a Dask cluster.

    Files are read in worker processes, so one that crashes or hangs a decoder costs one result.

    Args:
        paths: A file, a folder or a zip, or several of them.
        engine, plane, model, mm_per_pixel, radius_px, decisions, force: As for `measure`.
        ruler_mm, ignore_ruler, ignore_header_scale, every_frame: As for `measure`.
        scales: A table of file names and scales, as CSV or xlsx.
        workers: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask cluster to run on.
        timeout_s: How long a decoder may go without giving a frame.

    Returns:
        An iterator of results, in the order of the files.

    Raises:
        UsageError: An option is wrong, or the table of scales cannot be read.

    Example:
        >>> results = fetometry.measure_many("fetometry-demo/scans", workers=1)
        >>> sorted(str(result.plane) for result in results if result.measurements)
        ['abdomen', 'femur', 'head', 'thorax']
    """
    roots: list[object] = [paths]
    if isinstance(paths, Iterable) and not isinstance(paths, str | bytes):
        roots = list(paths)
    options = Options.of(
        engine=engine,
        plane=plane,
        model=model,
        mm_per_pixel=mm_per_pixel,
        scales=scales,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
        every_frame=every_frame,
        radius_px=radius_px,
        decisions=decisions,
        force=force,
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout_s,
    )
    return results_of_many([_as_given(root) for root in roots], options)


def _as_given(root: object) -> PathLike:
    """Results name their files as the caller spelled them, so text is not made a `Path`."""
    return root if isinstance(root, str) else path_of(root, "Each input")
