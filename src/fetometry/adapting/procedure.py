"""Adapting, step by step. Every figure comes from patients that its model has not seen."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from fetometry.adapting.calibration import (
    LabelledFinding,
    labelled_finding,
    retuned_engine,
    site_tuning,
)
from fetometry.adapting.figures import figures_of
from fetometry.adapting.progress import Progress, on_all_cores
from fetometry.adapting.scans import SiteScan
from fetometry.adapting.site import SiteExport
from fetometry.adapting.trials import ModelKind, ModelTrial, trial_of
from fetometry.adapting.verdict import Appraisal, best_of, compared
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.model import Adaptation, Tuning
from fetometry.engines.net.signing import retuned_file
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.vocabulary import VERSION

LEAST_PATIENTS = 15
LEAST_PATIENTS_TO_FINE_TUNE, LEAST_LABELS_TO_FINE_TUNE = 20, 45
LEAST_FOR_ONE_SPLIT = 120
"""With so many patients, a third of them is enough to test on."""
_CALIBRATION_FOLDS, _TRAINING_FOLDS = 10, 3
_TESTED_FOLD = 0
"""The training fold that a large site sets aside."""

TOO_FEW = NoticeKind(
    "too-few-patients",
    "Adapting needs labelled scans of {least} patients, and this export has {count}.",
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
    shipped: Appraisal
    candidates: list[Appraisal] = field(default_factory=list)
    chosen: Appraisal | None = None
    model_file: bytes | None = None
    notices: list[Notice] = field(default_factory=list)

    @property
    def columns(self) -> list[Appraisal]:
        return [self.shipped, *self.candidates]


def checked(site: SiteExport, engine: NetEngine, progress: Progress) -> SiteStudy:
    trial = trial_of(ModelKind.SHIPPED, site.scans, lambda _: engine, progress)
    return SiteStudy(site, engine.model_id, Appraisal(trial, figures_of(trial)))


def _why_not_fine_tune(site: SiteExport) -> Notice | None:
    patients, labels = LEAST_PATIENTS_TO_FINE_TUNE, LEAST_LABELS_TO_FINE_TUNE
    if site.patient_count < patients or len(site.labelled) < labels:
        return TOO_FEW_TO_FINE_TUNE(patients=patients, labels=labels)
    try:
        import_module("fetometry.adapting.fine_tuning")
    except ImportError:
        return NEEDS_EXTRA()
    return None


def _calibration_fold(each: SiteScan | LabelledFinding) -> int:
    return each.patient % _CALIBRATION_FOLDS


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
        findings = [each for each in found if each]
        usual = self.engine.model.tuning
        tuning_without = {
            fold: site_tuning([each for each in findings if _calibration_fold(each) != fold], usual)
            for fold in range(_CALIBRATION_FOLDS)
        }

        def tuned_on_the_others(scan: SiteScan) -> NetEngine:
            return retuned_engine(engine_for(scan), tuning_without[_calibration_fold(scan)])

        trial = trial_of(kind, tested_on, tuned_on_the_others, self.progress)
        return trial, site_tuning(findings, usual)

    def _file_for(self, scans: Sequence[SiteScan]) -> Path:
        """Its name is a hash of all that it learns from, so a stale checkpoint is never used."""
        digest = hashlib.sha256(f"{VERSION} {self.engine.model_id}".encode())
        for scan in scans:
            digest.update(scan.png + repr((scan.source.use, scan.plane, scan.shapes)).encode())
        return self.work / f"{digest.hexdigest()[:16]}.onnx"

    def _networks_without(self, fold: int | None) -> Path:
        """Fine-tuned on the other folds' patients or, with None, on all. Each is trained once."""
        from fetometry.adapting.fine_tuning import fine_tune, steps_for

        scans = [scan for scan in self.site.scans if _training_fold(scan) != fold]
        path = self._file_for(scans)
        if path.exists():
            return path
        task = "Fine-tuning"
        if not self._is_large:
            runs = _TRAINING_FOLDS + 1
            task += f", run {runs if fold is None else fold + 1} of {runs}"
        steps = sum(steps_for(scans))

        def on_step(done: int) -> None:
            self.progress(task, done, steps)

        self.work.mkdir(parents=True, exist_ok=True)
        on_step(0)
        fine_tune(self.start, scans, self.site.adapted_planes, path, on_step)
        on_step(steps)
        return path

    def _fine_tuned(self, tested_on: Sequence[SiteScan]) -> tuple[ModelTrial, Tuning]:
        folds = sorted({_training_fold(scan) for scan in tested_on})
        engine_without = {fold: NetEngine(self._networks_without(fold)) for fold in folds}

        def trained_on_the_others(scan: SiteScan) -> NetEngine:
            return engine_without[_training_fold(scan)]

        return self._calibrated(ModelKind.FINE_TUNED, tested_on, tested_on, trained_on_the_others)

    def _networks_of(self, kind: ModelKind) -> Path:
        """A large site keeps those that were tested. A small one can spare no patient."""
        if kind != ModelKind.FINE_TUNED:
            return self.start
        return self._networks_without(_TESTED_FOLD if self._is_large else None)

    def _model_file(self, kind: ModelKind, tuning: Tuning) -> bytes:
        adaptation = Adaptation(
            started_from=self.engine.model_id,
            patients=self.site.patient_count,
            labels=len(self.site.labelled),
            is_fine_tuned=kind == ModelKind.FINE_TUNED,
        )
        networks = self._networks_of(kind).read_bytes()
        return retuned_file(networks, replace(tuning, adaptation=adaptation))

    def adapted(self, may_fine_tune: bool) -> SiteStudy:
        site = self.site
        if site.patient_count < LEAST_PATIENTS:
            too_few = TOO_FEW(least=LEAST_PATIENTS, count=site.patient_count)
            return replace(checked(site, self.engine, self.progress), notices=[too_few])
        obstacle = _why_not_fine_tune(site) if may_fine_tune else None
        fine_tunes = may_fine_tune and obstacle is None
        tested_on = site.scans
        if fine_tunes and self._is_large:
            tested_on = [scan for scan in site.scans if _training_fold(scan) == _TESTED_FOLD]

        shipped = trial_of(ModelKind.SHIPPED, tested_on, lambda _: self.engine, self.progress)
        calibrated = self._calibrated(
            ModelKind.CALIBRATED, site.scans, tested_on, lambda _: self.engine
        )
        models = [calibrated, self._fine_tuned(tested_on)] if fine_tunes else [calibrated]
        candidates = [compared(shipped, trial) for trial, _ in models]
        tunings = {trial.kind: tuning for trial, tuning in models}

        chosen, model_file = best_of(candidates), None
        if chosen:
            model_file = self._model_file(chosen.trial.kind, tunings[chosen.trial.kind])
        return SiteStudy(
            site=site,
            start_id=self.engine.model_id,
            shipped=Appraisal(shipped, figures_of(shipped)),
            candidates=candidates,
            chosen=chosen,
            model_file=model_file,
            notices=[obstacle] if obstacle else [],
        )
