"""Results carry where they came from, and the Python API does what the command does."""

import base64
import io
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image

import fetometry
from fetometry import Result, UsageError, assess, assess_all, measure, measure_many
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.reports.html import html_report
from fetometry.reports.sr import structured_report
from tests.support import dicom, phantom, run, save_dicom, save_png

HEAD = phantom("head").frame


def pictures(page):
    found = re.findall(r'base64,([^"]+)', page)
    return [
        np.asarray(Image.open(io.BytesIO(base64.b64decode(each))).convert("L")) for each in found
    ]


def sr_of(results):
    return pydicom.dcmread(io.BytesIO(structured_report(assess(results))))


@pytest.mark.parametrize(("measuring", "kept"), [(measure, 1), (measure_many, 0)])
def test_a_replaced_file_never_lends_its_patient_or_its_picture(measuring, kept):
    path = save_dicom(Path("IM1"), dicom(HEAD, study="1.1", PatientID="first"))
    results = list(measuring(path))
    (before,) = pictures(html_report(assess(results)))
    save_dicom(path, dicom(255 - HEAD, study="2.2", PatientID="second"))
    assert (sr_of(results).PatientID, sr_of(results).StudyInstanceUID) == ("first", "1.1")
    assert [np.array_equal(p, before) for p in pictures(html_report(assess(results)))] == [
        True
    ] * kept
    assert [exam.name for exam in assess_all(results)] == ["1.1"]


@pytest.mark.parametrize("frames", [HEAD, np.stack([HEAD] * 3)], ids=["still", "clip"])
def test_both_reports_work_from_memory_even_if_the_source_then_changes(frames):
    dataset = dicom(frames, PatientName="Zoë^Ann", SpecificCharacterSet="ISO_IR 100")
    content = save_dicom(Path("scan"), dataset).read_bytes()
    for source in (content, io.BytesIO(content), dataset):
        results = pickle.loads(pickle.dumps(measure(source)))
        if source is dataset:
            dataset.PatientName, dataset.PixelData = "Other", bytes(len(dataset.PixelData))
        assert sr_of(results).PatientName == "Zoë^Ann"
        assert pictures(html_report(assess(results)))[0].mean() > 20


def test_the_origin_stays_out_of_the_json_and_the_repr():
    (result,) = measure(dicom(HEAD, PatientID="Secret"))
    assert (
        "Secret"
        not in result.to_json() + repr(result) + repr(assess([result])) + assess([result]).to_json()
    )
    assert Result.from_json(result.to_json()) == result
    with pytest.raises(UsageError, match="read back from JSON"):
        sr_of([Result.from_json(result.to_json())])


def test_by_default_the_page_shows_no_banner_name_or_path():
    screen = np.vstack([np.full((40, 800), 255, np.uint8), HEAD])
    plain = assess(measure(save_png(Path("Secret_Sue/Secret.png"), screen), mm_per_pixel=0.15))
    named = assess(measure(dicom(screen, PatientName="Secret^Sue", PatientID="Secret1")))
    for exam, identity in ((plain, "Secret_Sue"), (named, "Secret Sue · ID Secret1")):
        page, filed = html_report(exam), html_report(exam, identify=True)
        assert "Secret" not in page
        assert identity in re.sub("</?bdi>", "", filed)
        assert pictures(page)[0][:8].mean() < 130 < pictures(filed)[0][:8].mean()


def test_python_groups_and_dates_exams_as_the_command_does():
    for folder in ("export/a", "export/b"):
        write_simulated_exam(Path(folder))
    run("exam", "export", "--json", "exams.json")
    exams = assess_all(measure_many("export"))
    assert [json.loads(exam.to_json()) for exam in exams] == json.loads(
        Path("exams.json").read_text()
    )["exams"]
    assert [(exam.dating.source, exam.dating.age_days) for exam in exams] == [
        ("header's LMP", 171)
    ] * 2


def test_open_files_and_pil_images_are_sources_and_can_be_named():
    path = save_png(Path("head.png"), HEAD)
    with path.open("rb") as file, Image.open(path) as image:
        results = [
            measure(source, name="visit 1")[0]
            for source in (path, file, image, image.convert("RGB"))
        ]
    assert [result == results[0] for result in results] == [True] * 4
    assert (results[0].source, results[0].plane) == ("visit 1", "head")


def test_pandas_and_numpy_values_are_taken_for_what_they_are():
    plain = assess(hc_mm=175, lmp="2026-01-26", scan_date="2026-06-15")
    cells = {"bpd_mm": pd.NA, "ac_mm": np.nan, "edd": pd.NaT, "age": pd.NA, "fl_mm": None}
    assert (
        assess(
            hc_mm=np.float32(175),
            lmp=np.datetime64("2026-01-26T10:00:00.000000000"),
            scan_date=pd.Timestamp("2026-06-15"),
            **cells,
        )
        == plain
    )
    assert assess(hc_mm=175, lmp=np.datetime64("NaT"), age=np.nan).dating is None
    assert measure(HEAD, mm_per_pixel=pd.NA)[0].mm_per_pixel is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: measure(3),
        lambda: measure(None),
        lambda: measure(["head.png", "femur.png"]),
        lambda: measure(io.StringIO("text")),
        lambda: measure(HEAD, mm_per_pixel="wide"),
        lambda: measure(HEAD, mm_per_pixel=(1, 2, 3)),
        lambda: measure(HEAD, plane=1),
        lambda: measure(HEAD, model=1),
        lambda: measure(HEAD, name=1),
        lambda: measure(HEAD, colour="blue"),
        lambda: measure_many(3),
        lambda: measure_many([HEAD]),
        lambda: measure_many(".", workers="two"),
        lambda: assess("scans"),
        lambda: assess(hc_mm="175 mm"),
        lambda: assess(hc_mm=[175]),
        lambda: assess(hc_mm=175, age=20),
        lambda: assess(hc_mm=175, lmp=20260126, scan_date="2026-06-15"),
        lambda: assess(hc_mm=175, scan_date="9999-12-31"),
        lambda: assess(hc_mm=175, chart=["who"]),
    ],
)
def test_a_wrong_type_is_a_usage_error(call):
    with pytest.raises(UsageError):
        call()


def test_dir_lists_the_front_door():
    assert set(dir(fetometry)) == {*fetometry.__all__, "__version__"}
    assert all(getattr(fetometry, name) for name in dir(fetometry))
