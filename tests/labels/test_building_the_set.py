"""The published set is built again from small folders in its publishers' layouts."""

import csv
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.build_labels import build
from benchmarks.downloads import ellipse_of_diameters
from fetometry import Ellipse, Segment, UsageError, read
from fetometry.labels.format import read_labels
from fetometry.labels.published import PublishedScan, look_of, published_scans, was_trained_on
from tests.labels.foreign import scan, write_hc18
from tests.support import SHARED, needs_shared, phantom

ABDOMEN, FEMUR = "Patient00647_Plane2_1_of_1", "Patient00738_Plane5_1_of_1"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def listed(source, name, split, has_shapes=False, plane="head", seed=0):
    return PublishedScan(source, name, split, has_shapes, look_of(phantom(plane, seed).frame))


def write_downloads():
    write_hc18(Path("in/1327317"))
    for name in (ABDOMEN, FEMUR):
        scan(Path(f"in/FETAL_PLANES_ZENODO/Images/{name}.png"))
    write(
        "in/FETAL_PLANES_ZENODO/FETAL_PLANES_DB_data.csv",
        "Image_name;Patient_num;Plane;Brain_plane;Operator;US_Machine;Train \n"
        f"{ABDOMEN};647;Fetal abdomen;Not A Brain;Other;Voluson E6;1\n"
        f"{FEMUR};738;Fetal femur;Not A Brain;Op. 1;Aloka;0\n",
    )
    write(
        "in/Multicentre/data/annotations/FP/Abdomen.csv",
        "image_name,scale,tad_1_x,tad_1_y,tad_2_x,tad_2_y,apad_1_x,apad_1_y,apad_2_x,apad_2_y,"
        f"px_to_mm_rate\n{ABDOMEN}.png,2.6,400.0,100.0,400.0,400.0,200,250,600,250,0.19\n",
    )
    write(
        "in/Multicentre/data/annotations/FP/Femur.csv",
        f"image_name,fl_1_x,fl_1_y,fl_2_x,fl_2_y,px_to_mm_rate\n{FEMUR}.png,1,2,301,2,0.1\n",
    )
    scan(Path("in/FOCUS/testing/images/001.png"))
    write("in/FOCUS/testing/annfiles_ellipse/001.txt", "4 3 2 1 51.7 cardiac\n4 3 6 5 0 thorax\n")
    scan(Path("in/Zenodo_dataset/Uganda/patient091_UGA_plane1.png"), "femur")
    write(
        "in/Zenodo_dataset/African_planes_database.csv",
        "Patient_num,Plane,Train,Center,Filename\n91,Fetal brain,1,Uganda,patient091_UGA_plane1\n",
    )
    scan(Path("in/SonoNet-weights/example_images/BRAIN-CB.tiff"))
    scan(Path("in/Dataset for Fetus Framework/Internal Test Set/Standard/1577.png"), "thorax")
    scan(Path("in/MMOTU/OTU_2d/images/1.JPG"), "femur")
    Image.fromarray(phantom("abdomen").frame).save("in/MMOTU/OTU_2d/images/2.JPG")


def test_the_set_is_built_and_each_difference_is_listed():
    write_downloads()
    ours = [
        listed("hc18", "000_HC", "test", has_shapes=True),
        listed("hc18", "001_2HC", "train", seed=2),
        listed("hc18", "805_HC", "train", has_shapes=True),
        listed("barcelona", ABDOMEN, "train", has_shapes=True),
        listed("barcelona", FEMUR, "test", has_shapes=True),
        listed("focus", "testing_001", "test", has_shapes=True),
        listed("africa", "patient091_UGA_plane1", "test"),
        listed("sononet", "brain-cb", "test", has_shapes=True),
        listed("profiles", "14f4020f", "test", plane="thorax"),
        listed("mmotu", "092010aa", "train", plane="abdomen"),
    ]
    build(Path("in"), Path("out"), ours)
    labels = {label.image.stem: label for label in read_labels(Path("out"), None)}
    assert {name: (each.split, each.plane) for name, each in labels.items()} == {
        "000_HC": ("test", "head"),
        "001_2HC": ("train", "head"),
        ABDOMEN: ("train", "abdomen"),
        FEMUR: ("test", "femur"),
        "testing_001": ("test", "thorax"),
        "patient091_UGA_plane1": ("test", "head"),
        "brain-cb": ("test", "head"),
        "14f4020f": ("test", "other"),
        "092010aa": ("train", "other"),
    }
    assert (labels["000_HC"].scale.x, labels["001_2HC"].shapes) == (0.15, {})
    assert labels[ABDOMEN].shapes == {"abdomen": Ellipse(400, 250, 200, 150)}
    assert (labels[ABDOMEN].patient, labels[ABDOMEN].scale.x) == ("barcelona-00647", 0.19)
    assert (labels[FEMUR].shapes["femur"].length, labels[FEMUR].scale) == (300, None)
    assert labels["testing_001"].shapes["heart"] == Ellipse(4, 3, 2, 1, 51.7)
    assert (
        labels["092010aa"].image.read_bytes() == Path("in/MMOTU/OTU_2d/images/2.JPG").read_bytes()
    )
    assert Path("out/differences.csv").read_text().splitlines()[1:] == [
        "hc18,805_HC,train,Not found",
        "africa,patient091_UGA_plane1,test,Picture differs",
        "sononet,brain-cb,test,Shapes not found",
    ]
    with pytest.raises(UsageError, match="not empty"):
        build(Path("in"), Path("out"), ours)


def shared_rows(name):
    with (SHARED / "scans" / name).open() as file:
        return list(csv.DictReader(file))


@needs_shared
def test_our_list_and_our_ellipses_are_those_of_the_published_figures():
    rows = shared_rows("scans.csv")
    assert Counter(
        (row["source"], Path(row["image"]).stem, row["split"]) for row in rows
    ) == Counter((each.source, each.name, each.split) for each in published_scans())
    lines = {
        (row["image"], row["measure"]): Segment(*(float(row[k]) for k in ("x1", "y1", "x2", "y2")))
        for row in shared_rows("calipers.csv")
    }
    for row in shared_rows("ellipses.csv"):
        if "barcelona" in row["image"]:
            measures = ("OFD", "BPD") if row["structure"] == "head" else ("TAD", "APAD")
            built = ellipse_of_diameters(*(lines[row["image"], each] for each in measures))
            ours = Ellipse(*(float(row[key]) for key in ("cx", "cy", "a", "b", "angle_deg")))
            assert abs(built.signed_distance(*ours.outline(8).T)).max() < 0.05, row


@needs_shared
def test_a_training_scan_is_known_again_when_it_is_resized():
    def shrunken(split):
        frame = read(min((SHARED / "scans" / split / "hc18").iterdir())).frame()
        return frame[::2, ::2]

    assert was_trained_on(shrunken("train"))
    assert not was_trained_on(shrunken("test"))
