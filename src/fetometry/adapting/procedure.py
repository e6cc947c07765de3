"""Adapting, step by step. Every figure comes from patients that its model has not seen."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from fetometry.adapting.calibration import (
    LabelledFinding,
    labelled_finding,
    retuned_engine,
    site_tuning,
)
from fetometry.adapting.figures import figures_of
from fetometry.adapting.site import Progress, SiteExport, SiteScan, on_all_cores
from fetometry.adapting.trials import ModelKind, ModelTrial, trial_of
from fetometry.adapting.verdict import Candidacy, best_of, compared
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.model import Adaptation, Tuning
from fetometry.engines.net.signing import retuned_file
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.vocabulary import VERSION

LEAST_PATIENTS = 15
LEAST_TO_FINE_TUNE = 20, 45
"""Patients, and labels."""
LEAST_FOR_ONE_SPLIT = 120
"""With so many patients, a third of them is enough to test on."""
_CALIBRATION_FOLDS, _TRAINING_FOLDS = 10, 3

TOO_FEW = NoticeKind(
    "too-few-patients",
    "Adapting needs labelled scans of {least} patients, and there are {count}.",
)
NEEDS_EXTRA = NoticeKind(
    "no-train-extra",
    "The networks were not fine-tuned, because the 'train' extra is not installed.",
    command='For that, run: pip install ".[train]"',
)
TOO_FEW_TO_FINE_TUNE = NoticeKind(
    "too-few-to-fine-tune",
    "The networks were not fine-tuned. That needs {labels} labels from {patients} patients.",
)


@dataclass(frozen=True, slots=True)
class SiteStudy:
    """A model checked at a site, and any models that were made from it."""

    site: SiteExport
    start_id: str
    shipped: Candidacy
    candidates: list[Candidacy] = field(default_factory=list)
    chosen: Candidacy | None = None
    model_file: bytes | None = None
    notices: list[Notice] = field(default_factory=list)

    @property
    def columns(self) -> list[Candidacy]:
        return [self.shipped, *self.candidates]


def checked(site: SiteExport, engine: NetEngine, progress: Progress) -> SiteStudy:
    trial = trial_of(ModelKind.SHIPPED, site.scans, lambda _: engine, progress)
    return SiteStudy(site, engine.model_id, Candidacy(trial, figures_of(trial)))


def _why_not_fine_tune(site: SiteExport) -> Notice | None:
    patients, labels = LEAST_TO_FINE_TUNE
    if site.patient_count < patients or len(site.labelled) < labels:
        return TOO_FEW_TO_FINE_TUNE(patients=patients, labels=labels)
    try:
        import_module("fetometry.adapting.fine_tuning")
    except ImportError:
        return NEEDS_EXTRA()
    return None


def _training_fold(scan: SiteScan) -> int:
    return scan.patient % _TRAINING_FOLDS


@dataclass(frozen=True, slots=True)
class Adapter:
    site: SiteExport
    start: Path
    engine: NetEngine
    work: Path
    """A folder for checkpoints, from which a run that was stopped goes on."""
    progress: Progress

    @property
    def _is_large(self) -> bool:
        return self.site.patient_count >= LEAST_FOR_ONE_SPLIT

    def _calibrated(
        self,
        kind: ModelKind,
        fitted_on: Sequence[SiteScan],
        tested_on: Sequence[SiteScan],
        engine_for: Callable[[SiteScan], NetEngine],
    ) -> tuple[ModelTrial, Tuning]:
        """The trial gives each patient a tuning that was set on the others. The last is on all."""
        planes = self.site.adapted_planes
        found = on_all_cores(
            lambda scan: labelled_finding(engine_for(scan), scan),
            [scan for scan in fitted_on if scan.is_labelled and scan.plane in planes],
            f"Setting the {kind} model's offsets",
            self.progress,
        )
        findings: list[LabelledFinding] = [each for each in found if each]
        usual = self.engine.model.tuning
        tunings = [
            site_tuning([f for f in findings if f.patient % _CALIBRATION_FOLDS != fold], usual)
            for fold in range(_CALIBRATION_FOLDS)
        ]

        def tuned_without(scan: SiteScan) -> NetEngine:
            return retuned_engine(engine_for(scan), tunings[scan.patient % _CALIBRATION_FOLDS])

        trial = trial_of(kind, tested_on, tuned_without, self.progress)
        return trial, site_tuning(findings, usual)

    def _fine_tuned_file(self, held_out_fold: int | None, task: str) -> Path:
        """Its name is a hash of all that it learns from, so a stale checkpoint is never used."""
        from fetometry.adapting.fine_tuning import fine_tune, steps_for

        scans = [scan for scan in self.site.scans if _training_fold(scan) != held_out_fold]
        digest = hashlib.sha256(f"{VERSION} {self.engine.model_id}".encode())
        for scan in scans:
            digest.update(scan.png + repr((scan.source.use, scan.plane, scan.shapes)).encode())
        path = self.work / f"{digest.hexdigest()[:16]}.onnx"
        if not path.exists():
            self.work.mkdir(parents=True, exist_ok=True)
            steps = sum(steps_for(scans))
            self.progress(task, 0, steps)
            taught = self.site.adapted_planes
            fine_tune(
                self.start, scans, taught, path, lambda step: self.progress(task, step, steps)
            )
            self.progress(task, steps, steps)
        return path

    def _fine_tuned(
        self, tested_on: Sequence[SiteScan]
    ) -> tuple[ModelTrial, Tuning, Callable[[], Path]]:
        """Also gives a way to the networks that would be written.

        A large site keeps those that were tested. A small one can spare no patient, so it tests on
        each third in turn, and then learns from all.
        """
        if self._is_large:
            paths = [self._fine_tuned_file(0, "Fine-tuning")]
            final = partial(Path, paths[0])
        else:
            paths = [
                self._fine_tuned_file(fold, f"Fine-tuning, {fold + 1} of {_TRAINING_FOLDS + 1}")
                for fold in range(_TRAINING_FOLDS)
            ]
            final = partial(self._fine_tuned_file, None, "Fine-tuning on all patients")
        engines = [NetEngine(path) for path in paths]
        trial, tuning = self._calibrated(
            ModelKind.FINE_TUNED, tested_on, tested_on, lambda scan: engines[_training_fold(scan)]
        )
        return trial, tuning, final

    def _model_file(self, networks: Path, tuning: Tuning, kind: ModelKind) -> bytes:
        adaptation = Adaptation(
            started_from=self.engine.model_id,
            patients=self.site.patient_count,
            labels=len(self.site.labelled),
            is_fine_tuned=kind == ModelKind.FINE_TUNED,
        )
        return retuned_file(networks.read_bytes(), replace(tuning, adaptation=adaptation))

    def adapted(self, may_fine_tune: bool) -> SiteStudy:
        site = self.site
        if site.patient_count < LEAST_PATIENTS:
            too_few = TOO_FEW(least=LEAST_PATIENTS, count=site.patient_count)
            return replace(checked(site, self.engine, self.progress), notices=[too_few])
        obstacle = _why_not_fine_tune(site) if may_fine_tune else None
        fine_tunes = may_fine_tune and obstacle is None
        tested_on = site.scans
        if fine_tunes and self._is_large:
            tested_on = [scan for scan in site.scans if _training_fold(scan) == 0]

        shipped = trial_of(ModelKind.SHIPPED, tested_on, lambda _: self.engine, self.progress)
        trial, tuning = self._calibrated(
            ModelKind.CALIBRATED, site.scans, tested_on, lambda _: self.engine
        )
        candidates = [compared(shipped, trial)]
        if fine_tunes:
            fine_trial, fine_tuning, final_networks = self._fine_tuned(tested_on)
            candidates.append(compared(shipped, fine_trial))

        chosen, model_file = best_of(candidates), None
        if chosen and chosen.trial.kind == ModelKind.FINE_TUNED:
            model_file = self._model_file(final_networks(), fine_tuning, ModelKind.FINE_TUNED)
        elif chosen:
            model_file = self._model_file(self.start, tuning, ModelKind.CALIBRATED)
        return SiteStudy(
            site,
            self.engine.model_id,
            Candidacy(shipped, figures_of(shipped)),
            candidates,
            chosen,
            model_file,
            [obstacle] if obstacle else [],
        )
