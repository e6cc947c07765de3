import io
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fetometry import NoMeasurement, read
from fetometry.scans.listings import files_listed_by
from tests.support import dicom, save_dicom


def png(grey):
    Image.new("L", (8, 8), grey).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def listed(members):
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return files_listed_by("export.zip", is_named=True)


@pytest.mark.parametrize("start", ["", ".\\", "\\", "C:\\", "/"])
def test_a_zip_with_backslashes_keeps_its_folders(start):
    members = {"p1\\": b"", "p1\\a.png": png(1), "p2\\a.png": png(2), "p2\\.DS_Store": b"?"}
    members["__MACOSX\\p1\\a.png"] = b"?"
    paths = listed({start + name: content for name, content in members.items()})
    assert [Path(path).parts for path in paths] == [
        ("export.zip", "p1", "a.png"),
        ("export.zip", "p2", "a.png"),
    ]
    assert [read(path).frame()[0, 0] for path in paths] == [1, 2]


def test_of_two_files_under_one_name_neither_stands_for_the_other():
    (path,) = listed({"p1\\a.png": png(1), "p1/a.png": png(2)})
    with pytest.raises(NoMeasurement, match="different files"):
        read(path)
    (path,) = listed({"p1\\a.png": png(1), "p1/a.png": png(1)})
    assert read(path).frame()[0, 0] == 1


@pytest.mark.filterwarnings("ignore")
def test_a_header_with_values_of_the_wrong_type_is_damage_and_no_bug_of_ours():
    frames = np.arange(2 * 60 * 60, dtype=np.uint8).reshape(2, 60, 60)
    content = save_dicom(Path("a.dcm"), dicom(frames, PixelSpacing=[0.1, 0.1])).read_bytes()
    types = [b"US", b"UL", b"FD", b"IS", b"DS", b"CS", b"UI", b"SQ", b"OB", b"LO"]
    places = [at for at in range(132, len(content) - frames.size) if content[at : at + 2] in types]
    rng = random.Random(0)
    reasons = set()
    for at in places:
        for wrong in rng.sample(types, 4):
            try:
                read(content[:at] + wrong + content[at + 2 :]).frame()
            except NoMeasurement as failure:
                reasons.add(failure.reason)
    assert "corrupt" in reasons
