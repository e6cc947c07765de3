"""Fine-tuning learns from some women, is tested on others, and goes on after a kill."""

from pathlib import Path

import pytest

from fetometry import Plane, Result
from fetometry.adapting import procedure
from fetometry.adapting.inputs import InputUse, SiteInput
from fetometry.adapting.scans import SiteScan
from fetometry.adapting.site import SiteExport
from fetometry.adapting.traces import Ink
from fetometry.engines.loading import load_engine
from fetometry.engines.model_files import SHIPPED
from fetometry.model.geometry import affine, enlarged
from fetometry.screens.erasing import without_markings
from tests.adapting.sites import with_calipers
from tests.support import needs_module, phantom, save_png

pytestmark = needs_module("timm")
START = SHIPPED / "net.onnx"


def site_scan(patient, png=b"", shapes=None, ink=None):
    source = SiteInput(Result(source=""), InputUse.CALIPERS, Plane.ABDOMEN, shapes or {}, patient)
    return SiteScan(source, patient, png, affine(1, 1), ink)


@pytest.mark.parametrize(("women", "runs", "tested"), [(45, 3, 45), (120, 1, 40)])
def test_no_woman_is_tested_by_networks_that_learned_from_her(monkeypatch, women, runs, tested):
    learned_from, verdicts = {}, []

    def fine_tune(start, scans, taught, out, on_step):
        learned_from[out] = {scan.patient for scan in scans}
        out.touch()

    def calibrated(self, kind, fitted_on, tested_on, engine_for):
        if kind == "fine-tuned":
            assert fitted_on == tested_on
            verdicts.extend(s.patient not in learned_from[engine_for(s)] for s in tested_on)
        return procedure.ModelTrial(kind, []), None

    monkeypatch.setattr("fetometry.adapting.fine_tuning.fine_tune", fine_tune)
    monkeypatch.setattr(procedure, "NetEngine", Path)
    monkeypatch.setattr(procedure, "trial_of", lambda kind, *_: procedure.ModelTrial(kind, []))
    monkeypatch.setattr(procedure.Adapter, "_calibrated", calibrated)
    site = SiteExport([], [site_scan(patient, bytes([patient])) for patient in range(1, women + 1)])
    adapter = procedure.Adapter(site, START, load_engine(), Path("work"), lambda *_: None)
    adapter.adapted(may_fine_tune=True)
    assert (len(learned_from), len(verdicts), all(verdicts)) == (runs, tested, True)

    monkeypatch.setattr("fetometry.adapting.fine_tuning.fine_tune", None)
    adapter.adapted(may_fine_tune=True)  # What is finished is not trained again.


def test_it_resumes_and_learns_the_habit_with_its_statistics_frozen(monkeypatch):
    import torch

    from fetometry.adapting import fine_tuning
    from fetometry.engines.net.passes import Viewer
    from fetometry.engines.net.training import export, fitting, scans
    from fetometry.engines.net.training.outliner_loop import forward_of

    def labelled(seed):
        simulated = phantom("abdomen", seed)
        wide = enlarged(simulated.shapes["abdomen"], 1.1)
        marked = with_calipers(simulated.frame, [wide])
        erased = without_markings(marked, [wide])
        png = save_png(Path("scan.png"), erased).read_bytes()
        return site_scan(seed, png, {"abdomen": wide}, Ink.of(marked, erased, [wide]))

    def killed_at_step_5(step):
        if step == 5:
            raise KeyboardInterrupt

    written, steps = [], []
    monkeypatch.setattr(fine_tuning, "_STEP_RANGE", (8, 8))
    monkeypatch.setattr(fine_tuning, "_MOST_COPIES", 1)
    monkeypatch.setattr(fine_tuning, "write_model", lambda *parts: written.extend(parts))
    monkeypatch.setattr(fitting, "_CHECKPOINT_STEPS", 4)
    monkeypatch.setattr(scans, "_PHANTOMS_PER_PLANE", 1)
    scans.phantom_scans.cache_clear()
    site, threads = [labelled(seed) for seed in range(5)], torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with pytest.raises(KeyboardInterrupt):
            fine_tuning.fine_tune(
                START, site, [Plane.ABDOMEN], Path("tuned.onnx"), killed_at_step_5
            )
        fine_tuning.fine_tune(START, site, [Plane.ABDOMEN], Path("tuned.onnx"), steps.append)
    finally:
        scans.phantom_scans.cache_clear()
        torch.set_num_threads(threads)
    assert steps == [4, 5, 6, 7, 8, 9]

    def abdomen_px(outliner):
        viewer = Viewer(phantom("abdomen", 99).frame, forward_of(outliner.eval()))
        return viewer.zoom(Plane.ABDOMEN).outlines["abdomen"].shape.perimeter

    shipped = export.networks_in(START, load_engine().model.format)
    assert abdomen_px(written[0]) > 1.01 * abdomen_px(shipped[0])
    for before, after in zip(shipped, written, strict=False):
        assert all(map(torch.equal, before.buffers(), after.buffers()))
        assert not all(map(torch.equal, before.parameters(), after.parameters()))
