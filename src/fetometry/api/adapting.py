"""`adapt`, as Python calls it."""

from collections.abc import Callable, Mapping
from typing import Any

from fetometry.api.calls import checking_arguments
from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.model.arguments import PathLike, path_of
from fetometry.services.adapt import AdaptRequest, SiteReport, site_report
from fetometry.services.options import Options


@checking_arguments
def adapt(
    export: PathLike,
    out: PathLike | None = None,
    *,
    html: PathLike | None = None,
    csv: PathLike | None = None,
    patient_pattern: str | None = None,
    visits: Any = None,
    columns: Mapping[str, str] | None = None,
    decisions: PathLike | None = None,
    fine_tune: bool = True,
    model: PathLike | None = None,
    workers: int | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
) -> SiteReport:
    """Check the model against a site's own calipers and, with `out`, adapt it to that site.

    Args:
        export: A folder or a zip of screens on which operators measured, or a label folder.
        out: Where to write the adapted model. It is written only if it is better.
        html: Where to write the figures as a page, with plots and the worst cases.
        csv: Where to write a row for each input.
        patient_pattern: A regular expression that finds the patient in each scan's path. Without
            it, a woman is known by her ID, or else by the first folder under the export.
        visits, columns: A sheet that gives each visit's patient, as for `cohort`.
        decisions: A file of the decisions that were made in review. Its corrections are labels.
        fine_tune: False sets only the offsets, limits and intervals, which is much quicker.
        model: The model to start from, if not the shipped one.
        workers, timeout_s: As for `measure_many`.
        overwrite: Whether existing files may be replaced.
        progress: Is called with what is being done, the steps that are done, and their number.

    Returns:
        A report. Its `model` is the file that was written, or None. Its `figures` and `inputs`
        are rows that `pandas.DataFrame` takes, and `print` shows what the command does.

    Raises:
        UsageError: If an option is wrong, an output exists, or no scan has a label.

    Example:
        >>> report = fetometry.adapt("labels")
        >>> bias = report.figures[1]
        >>> bias["model"], bias["measure"], bias["figure"], bias["n"]
        ('shipped', 'HC', 'bias', 8)
    """
    options = Options.of(
        columns=columns, decisions=decisions, model=model, workers=workers, timeout_s=timeout_s
    )
    request = AdaptRequest(
        export=path_of(export, "The export"),
        visits=visits,
        patient_pattern=patient_pattern,
        out=None if out is None else path_of(out, "The adapted model"),
        html=None if html is None else path_of(html, "The page"),
        csv=None if csv is None else path_of(csv, "The table"),
        fine_tune=fine_tune,
        overwrite=overwrite,
    )
    return site_report(request, options, progress or (lambda *_: None))
