import csv
import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import UsageError
from fetometry.labels.examples import examples
from fetometry.labels.format import read_labels
from fetometry.measuring.scaling import Scales
from fetometry.reports.exam_table import rounded
from fetometry.reports.sheets import table_bytes
from fetometry.tables import Row, as_text_cell, read_rows

HEADER = "filename,pixel size(mm),head circumference (mm)"


def scales_from(tmp_path, text, files=()):
    (tmp_path / "scales.csv").write_bytes(text.encode())
    return Scales(table=tmp_path / "scales.csv", files=files)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n000_HC.png,0.069,44.3\n",
        f"\ufeff{HEADER.upper()}\r\n\r\n,,\r\n000_hc.PNG, 0.069 ,44.3\r\n",
        "Scales, March\n\nFilename;Pixel size (mm)\n000_HC.png;0,069\n",
        "sep=\t\nmm_per_pixel\timage\n6.9E-2\tscans\\000_HC.webp\n",
        "file,mm/px\n000_HC.png,0.069 mm\n",
        'image,mm_per_pixel\n000_HC,"0,069"\nother.png,NA\n',
    ],
)
def test_a_scale_table_is_read_however_it_was_saved(tmp_path, text):
    assert scales_from(tmp_path, text).for_file("/data/scans/000_HC.png").scale.x == 0.069


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a.png,big,1", "line 2: mm_per_pixel should be a plain number"),
        ("a.png,-1,1", "line 2: mm_per_pixel should be above zero"),
        ("a.png,0.1,1\na.png,0.2,1", "line 3: a.png was listed before"),
        ("a.png,1,2,44", "line 2: more cells"),
        ('a.png,"1,234",1', "decimals or thousands"),
    ],
)
def test_a_bad_scale_row_is_named(tmp_path, rows, complaint):
    with pytest.raises(UsageError, match=complaint):
        scales_from(tmp_path, f"{HEADER}\n{rows}\n")


def test_accents_match_however_the_file_system_spells_them(tmp_path):
    scales = scales_from(tmp_path, "image,mm_per_pixel\nZo\u00eb.png,0.1\n")
    assert scales.for_file("/Zoe\u0308.png").scale.x == 0.1


@pytest.mark.parametrize("cell", ["1566.5", "1566,5", "1,566.5", "1.566,5", "1\xa0566,5"])
def test_numbers_as_spreadsheets_write_them(cell):
    assert Row(None, 1, {"x": cell}, ";").number("x") == 1566.5


def test_a_row_that_fits_files_in_two_folders_scales_neither(tmp_path):
    files = ["/a/1.png", "/b/1.png", "/c/1.png"]
    scales = scales_from(tmp_path, "image,mm_per_pixel\n1.png,0.1\nc/1.png,0.3\n", files)
    assert [scales.for_file(file).scale for file in files[:2]] == [None, None]
    assert "more than one file" in scales.for_file(files[0]).conflict.text()
    assert scales.for_file(files[2]).scale.x == 0.3


@given(st.text("=+-@' a\t", max_size=4))
def test_guarded_text_is_never_a_formula_and_reads_back(text):
    cell = as_text_cell(text)
    assert not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t"))
    assert Row(None, 1, {"name": cell}, ",").text("name") == text


@pytest.mark.parametrize(
    ("table", "row", "complaint"),
    [
        ("scans", "x.png,train,,,elbow,,", "scans.csv, line 34: plane should be"),
        ("scans", "x.png,train,,,head,,", "line 34: there is no image"),
        ("scans", "head-0.png,test,,,head,,", "line 34: head-0.png is listed twice"),
        ("ellipses", "femur-0.png,head,1,1,0,1,0", "ellipses.csv, line 34: an ellipse needs"),
        ("ellipses", "x.png,head,1,1,2,1,0", "line 34: x.png is not in scans.csv"),
        ("calipers", "head-0.png,FL,1,1,,1", "calipers.csv, line 10: x2 should be"),
    ],
)
def test_a_bad_label_row_is_named_by_file_and_line(labels, tmp_path, table, row, complaint):
    copy = shutil.copytree(labels, tmp_path / "labels")
    with (copy / f"{table}.csv").open("a") as file:
        file.write(f"{row}\n")
    with pytest.raises(UsageError, match=complaint):
        read_labels(copy, "train")


@pytest.mark.parametrize("saved_as", ["cp1252", "utf-16", "xlsx"])
def test_a_table_as_excel_saves_it(tmp_path, saved_as):
    table = pd.DataFrame({"File": ["Zoë.png", "007"], "Pixel size (mm)": [0.069, 0.1]})
    path = tmp_path / "table"
    if saved_as == "xlsx":
        table.to_excel(path, engine="openpyxl", startrow=2, startcol=1, index=False)
    else:
        table.to_csv(path, sep="\t", encoding=saved_as, index=False)
    scales = Scales(table=path)
    assert [scales.for_file(name).scale.x for name in ("/Zoë.png", "/007.png")] == [0.069, 0.1]


def test_a_source_column_names_the_file_only_if_no_other_does(tmp_path):
    for text in ("image,source,mm_per_pixel\na.png,hc18,0.1\n", "source,mm_per_pixel\na.png,0.1\n"):
        assert scales_from(tmp_path, text).for_file("/a.png").scale.x == 0.1


def test_a_row_scales_another_format_only_if_its_own_file_is_not_there(tmp_path):
    png, jpg, bmp = (str(tmp_path / f"head.{suffix}") for suffix in ("png", "jpg", "bmp"))
    text = "image,mm_per_pixel\nhead.png,0.1\n"
    assert scales_from(tmp_path, text, [jpg]).for_file(jpg).scale.x == 0.1
    assert "more than one file" in str(
        scales_from(tmp_path, text, [jpg, bmp]).for_file(jpg).conflict
    )
    Path(png).touch()
    for files in ([png, jpg], [jpg]):
        scales = scales_from(tmp_path, text, files)
        assert (
            scales.for_file(png).scale.x,
            scales.for_file(jpg).scale,
            scales.for_file(jpg).conflict,
        ) == (0.1, None, None)


def test_heads_are_moved_to_the_outer_skull_only_when_asked(labels, tmp_path):
    copy = shutil.copytree(labels, tmp_path / "labels")
    table = pd.read_csv(copy / "scans.csv").assign(source="barcelona")

    def growth(*sources, **columns):
        table.assign(**columns).to_csv(copy / "scans.csv", index=False)
        label = read_labels(copy, "train", sources)[0]
        return next(examples([label])).shapes["head"].b / label.shapes["head"].b

    assert growth() == growth("barcelona", skull="outer") == 1
    assert growth("Barcelona") == growth(skull="Mid-bone") == pytest.approx(1.02)
    with pytest.raises(UsageError, match="no source called madrid"):
        growth("madrid")


CELLS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.dates(), st.text(), st.floats(1e-4, 1e15)
)


@given(st.lists(st.tuples(CELLS, st.floats(1e-4, 1e15) | st.none(), st.text(), st.none())))
def test_our_csv_is_what_the_csv_module_writes(rows):
    guarded = [[as_text_cell(c) if isinstance(c, str) else c for c in row] for row in rows]
    expected = io.StringIO()
    csv.writer(expected).writerows([list("abcd"), *guarded])
    assert table_bytes("abcd", rows).decode("utf-8-sig") == expected.getvalue()


@given(st.lists(st.floats(-1e4, 1e4) | st.integers(0, 10**7).map(lambda n: n / 2000) | st.none()))
def test_a_column_is_rounded_as_each_number_would_be(numbers):
    assert rounded(numbers) == [None if each is None else round(each, 3) for each in numbers]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_never_taken_for_a_windows_code_page(tmp_path, encoding):
    (tmp_path / "t.csv").write_text("image,a\na.png,\N{MINUS SIGN}12.5\n", encoding)
    (row,) = read_rows(tmp_path / "t.csv", ("image", "a"))
    assert row.number("a") == -12.5
