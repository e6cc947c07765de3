"""HC18, masks, COCO and CVAT give the shapes that were drawn, or say why not."""

import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fetometry import Ellipse, UsageError
from fetometry.labels.importing.coco import _runs_of
from fetometry.labels.importing.tracing import edge_of, ellipse_through
from fetometry.labels.label_sets import LabelOptions, account_of, read_label_set
from tests.labels.foreign import (
    FEMUR,
    HEAD,
    SIZE,
    filled,
    outlined,
    polygon,
    runs_of,
    scan,
    write_coco,
    write_cvat,
    write_hc18,
)
from tests.support import phantom, save_png

HEART = Ellipse(420, 260, 80, 60, 100)


def read(path, split=None, usual="test", **options):
    return read_label_set(Path(path), split, usual, LabelOptions(**options))


def only_label(path, **options):
    (label,) = read(path, **options).labels
    return label


def assert_same(found, true, px=0.25):
    assert math.dist(found.centre, true.centre) < px
    assert found.radius == pytest.approx(true.radius, abs=px)
    assert getattr(found, "b", 0) == pytest.approx(getattr(true, "b", 0), abs=px)
    assert found.angle_deg == pytest.approx(true.angle_deg, abs=0.5)


@given(st.floats(30, 200), st.floats(0.6, 0.9), st.floats(5, 175), st.floats(0, 1))
def test_a_masks_ellipse_has_no_bias(a, roundness, angle_deg, shift):
    true = Ellipse(400 + shift, 270 - shift, a, a * roundness, angle_deg)
    found = ellipse_through(edge_of(filled(true) > 0, "head"), SIZE, "head")
    assert found.perimeter == pytest.approx(true.perimeter, abs=0.7)


@pytest.mark.parametrize("given_as", [".", "training_set", "training_set_pixel_size_and_HC.csv"])
def test_hc18_as_it_is_published(tmp_path, given_as):
    label_set = read(write_hc18(tmp_path / "hc18") / given_as)
    first, second, third = label_set.labels
    assert_same(first.shapes["head"], phantom("head", 0).shapes["head"], px=0.5)
    assert [label.scale.x for label in label_set.labels] == [0.15, 0.15, 0.15]
    assert first.patient != second.patient == third.patient
    assert label_set.unused == []
    assert "no splits, so every scan is used: 3" in account_of(label_set)


def test_hc18s_table_gives_no_scale_where_it_does_not_fit_the_outline(tmp_path):
    table = write_hc18(tmp_path) / "training_set_pixel_size_and_HC.csv"
    header, _, *rest = table.read_text().splitlines()
    table.write_text("\n".join([header, "000_HC.png,0.15,44.3", *rest]))
    label_set = read("training_set")
    assert [label.scale is None for label in label_set.labels] == [True, False, False]
    assert "not that of their outline: 1, such as 000_HC.png" in account_of(label_set)
    table.unlink()
    assert {label.scale for label in read("training_set").labels} == {None}


@pytest.mark.parametrize(
    ("image", "mask", "classes"),
    [
        ("a_1.png", "a_1_head.png", None),
        ("a_1.jpg", "A_1-Mask.PNG", "head"),
        ("a_1.png", "mask_a_1.png", "Head"),
        ("images/a.png", "masks/a.png", "head"),
        ("images/a.png", "masks/skull/a.png", None),
        ("img/a.png", "ground truth/a_mask.png", "255=head"),
        ("labels/a.png", "labels/a_HC.png", None),
        ("p1/image.png", "p1/mask.png", "head"),
        ("images/img_01.png", "masks/mask_01.png", "head"),
    ],
)
def test_masks_wherever_people_put_them(image, mask, classes):
    scan(Path("set", image))
    save_png(Path("set", mask), filled(HEAD))
    label = only_label("set", classes=classes)
    assert (label.image, label.plane) == (Path("set", image), "head")
    assert_same(label.shapes["head"], HEAD)


def painted_on_clear_layer(mask):
    return Image.fromarray(np.dstack([np.zeros_like(mask)] * 3 + [mask]))


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: Image.fromarray(mask // 255),
        lambda mask: Image.fromarray(mask > 0),
        lambda mask: Image.fromarray(mask.astype(np.uint16) * 257),
        lambda mask: Image.fromarray(np.dstack([mask, mask // 2, 0 * mask])),
        lambda mask: Image.fromarray(cv2.GaussianBlur(mask, (5, 5), 0)),
        lambda mask: Image.fromarray(cv2.circle(mask, (20, 20), 4, 255, -1)),
        lambda mask: Image.fromarray(mask * (np.arange(800) < 510).astype(np.uint8)),
        lambda mask: Image.fromarray(outlined(HEAD, 1)),
        painted_on_clear_layer,
    ],
)
def test_masks_however_they_are_saved(saved):
    scan(Path("set/a.png"))
    saved(filled(HEAD)).save("set/a_head.png")
    assert_same(only_label("set").shapes["head"], HEAD, px=0.5)


def test_a_head_that_the_image_cuts_off_keeps_its_size():
    cut_off = Ellipse(400, 110, 200, 150, 30)
    scan(Path("set/a.png"))
    save_png(Path("set/a_head.png"), filled(cut_off))
    assert_same(only_label("set").shapes["head"], cut_off)


def test_binary_masks_need_not_be_saved_alike():
    mask = filled(HEAD)
    saved = {"a.png": mask // 255, "b.jpg": mask, "c.png": np.dstack([mask, 0 * mask, 0 * mask])}
    Path("set/masks").mkdir(parents=True)
    for name, pixels in saved.items():
        scan(Path("set/images", name))
        Image.fromarray(pixels).save(f"set/masks/{name}", quality=100)
    labels = read("set", classes="head").labels
    assert [each.shapes["head"].a for each in labels] == pytest.approx([200] * 3, abs=0.3)


def test_the_values_of_masks_are_never_guessed():
    for name, value in (("a", 1), ("b", 2)):
        scan(Path(f"set/images/{name}.png"))
        save_png(Path(f"set/masks/{name}.png"), filled(HEAD, value))
    with pytest.raises(UsageError, match="Nothing says what"):
        read("set")
    with pytest.raises(UsageError, match=r"several values \(1, 2\)"):
        read("set", classes="head")
    assert [each.plane for each in read("set", classes="1=head, 2=AC").labels] == [
        "head",
        "abdomen",
    ]
    assert "left aside: '2' (1)" in account_of(read("set", classes="1=head"))


def test_cvats_export_of_coloured_masks():
    scan(Path("set/JPEGImages/a.png"))
    colours = np.zeros((*SIZE[::-1], 3), np.uint8)
    colours[filled(HEAD) > 0], colours[filled(HEART) > 0] = (250, 50, 83), (1, 2, 3)
    save_png(Path("set/SegmentationClass/a.png"), colours)
    save_png(Path("set/SegmentationObject/a.png"), colours // 2)
    Path("set/labelmap.txt").write_text(
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\nChest:250,50,83::\ncardiac:1,2,3::\n"
    )
    label = only_label("set")
    assert_same(label.shapes["thorax"], HEAD)
    assert_same(label.shapes["heart"], HEART)


def test_namesakes_of_two_patients_keep_their_own_masks():
    for patient, shape in (("one", HEAD), ("two", HEART)):
        scan(Path(f"set/images/{patient}/1.png"))
        save_png(Path(f"set/masks/{patient}/1.png"), filled(shape))
    one, two = read("set", classes="head").labels
    assert_same(one.shapes["head"], HEAD)
    assert_same(two.shapes["head"], HEART)


def test_namesakes_in_two_splits_keep_their_own_masks():
    for split, shape in (("training", HEAD), ("testing", HEART)):
        scan(Path(f"set/{split}/images/001.png"))
        save_png(Path(f"set/{split}/annfiles_mask/001-cardiac.png"), filled(shape))
    assert_same(only_label("set").shapes["heart"], HEART)
    assert_same(only_label("set", usual="train").shapes["heart"], HEAD)
    assert len(read("set", "all").labels) == 2
    with pytest.raises(UsageError, match="only test, train"):
        read("set", "val")


@pytest.mark.parametrize(
    ("mask", "reason"),
    [
        (filled(HEAD)[::2, ::2], "another size"),
        (filled(HEAD) * 0, "Nothing that fetometry knows"),
        (255 - filled(HEAD), "inverted"),
        (outlined(HEAD, 14), "thick ring"),
        (filled(Ellipse(150, 150, 90, 80)) | filled(HEART), "several separate pieces"),
        (filled(HEAD) - filled(Ellipse(480, 300, 130, 110)) & filled(HEAD), "far from being"),
        (outlined(HEAD) * (np.arange(800) < 350).astype(np.uint8), "far from being"),
    ],
)
def test_a_mask_that_would_give_a_wrong_reference_is_listed_and_left_out(mask, reason):
    for name, pixels in (("good", filled(HEAD)), ("bad", mask)):
        scan(Path(f"set/{name}.png"))
        save_png(Path(f"set/{name}_head.png"), pixels)
    label_set = read("set")
    assert [label.image.name for label in label_set.labels] == ["good.png"]
    ((name, why),) = label_set.unused
    assert name.endswith("bad.png") and reason in why


def test_cocos_packed_run_lengths():
    """As pycocotools 2.0.11 packs them."""
    assert _runs_of("Xo07e`0Q1o_OkNi;") == [1000, 7, 533, 40, 20, 3, 397]


@pytest.mark.parametrize(
    "segmentation",
    [
        [polygon(HEAD)],
        polygon(HEAD, 8),
        [[1, 1, 5, 1, 5, 5], polygon(HEAD)],
        {"counts": runs_of(filled(HEAD).T.ravel()), "size": [540, 800]},
    ],
)
def test_cocos_outlines(segmentation):
    scan(Path("set/images/a.png"))
    file = write_coco(
        Path("set/annotations/x.json"), {"C:\\mine\\a.jpg": [{"segmentation": segmentation}]}
    )
    for given_as in (file, file.parent, "set"):
        assert_same(only_label(given_as).shapes["head"], HEAD)


def test_cocos_bones_boxes_splits_and_strays():
    (x1, y1), (x2, y2) = FEMUR.ends + 0.5
    bar = [x1 + 3, y1 - 10, x2 + 3, y2 - 10, x2 - 3, y2 + 10, x1 - 3, y1 + 10]
    annotations = {
        "ends.png": [{"category_id": 2, "keypoints": [x1, y1, 2, 0, 0, 0, x2, y2, 1]}],
        "bar.png": [{"category_id": "2", "segmentation": [bar]}],
        "box.png": [{"bbox": [1, 2, 30, 40], "segmentation": []}],
        "twins.png": [{"segmentation": [polygon(each)]} for each in (HEAD, HEART)],
        "shares.png": [{"category_id": 2, "keypoints": [0.2, 0.3, 2, 0.7, 0.4, 2]}],
        "cavum.png": [{"category_id": 3, "segmentation": [polygon(HEART)]}],
    }
    for name in annotations:
        for folder in ("val2017", "train2017"):
            scan(Path("set", folder, name))
    classes = "Fetal head", "FL", "CSP"
    write_coco(Path("set/annotations/instances_val2017.json"), annotations | {"x": []}, classes)
    label_set = read("set")
    ends, outline, box = label_set.labels
    assert_same(ends.shapes["femur"], FEMUR)
    assert_same(outline.shapes["femur"], FEMUR)
    assert (box.plane, box.shapes, box.split, box.image.parent.name) == (
        "head",
        {},
        "val",
        "val2017",
    )
    assert [name for name, _ in label_set.unused] == ["twins.png", "shares.png", "cavum.png", "x"]
    assert "left aside: 'CSP' (1)" in account_of(label_set)
    assert "only their view is used: 1" in account_of(label_set)


def test_shapes_drawn_on_a_resized_copy_are_refused():
    scan(Path("set/a.png"))
    write_coco(Path("set/x.json"), {"a.png": [{"segmentation": [polygon(HEAD)]}]}, size=(640, 640))
    with pytest.raises(UsageError, match="another size"):
        read("set")


def cvat_mask(ellipse):
    left, top, width, height = cv2.boundingRect(filled(ellipse))
    runs = runs_of(filled(ellipse)[top : top + height, left : left + width].ravel())
    box = f'left="{left}" top="{top}" width="{width}" height="{height}"'
    return f'<mask label="head" rle="{", ".join(map(str, runs))}" {box}/>'


def cvat_points(shape, count):
    return ";".join(f"{x:.2f},{y:.2f}" for x, y in shape.outline(count) + 0.5)


@pytest.mark.parametrize(
    ("shape", "true"),
    [
        ('<ellipse label="Head" cx="400.8" cy="261.1" rx="150" ry="200" rotation="300"/>', HEAD),
        (f'<polygon label="skull" points="{cvat_points(HEAD, 9)}"/>', HEAD),
        (cvat_mask(HEAD), HEAD),
        (f'<polyline label="femur" points="{cvat_points(FEMUR, 3)}"/>', FEMUR),
        (f'<points label="FL" points="{cvat_points(FEMUR, 2)}"/><tag label="femur"/>', FEMUR),
        (
            "".join(f'<points label="FL" points="{x + 0.5},{y + 0.5}"/>' for x, y in FEMUR.ends),
            FEMUR,
        ),
    ],
)
def test_cvats_shapes(shape, true):
    scan(Path("scans/a.png"))
    Path("export").mkdir()
    write_cvat(Path("export/annotations.xml"), {"visit/a.png": shape}, subset="Test")
    with pytest.raises(UsageError, match="--images"):
        read("export")
    Path("scales.csv").write_text("file;mm/px\na.png;0,2\n")
    label = only_label("export", images=Path("scans"), scales=Path("scales.csv"))
    assert_same(*label.shapes.values(), true)
    assert (label.split, label.scale.x) == ("test", 0.2)


def test_cvats_tags_and_untouched_shapes_and_videos():
    ellipse = '<ellipse label="head" cx="400" cy="260" rx="200" ry="150" source="{}"/>'
    shapes = {
        "a.png": '<tag label="other"/>',
        "b.png": ellipse.format("auto"),
        "c.png": ellipse.format("semi-auto"),
        "d.png": '<ellipse label="head" cx="wide"/>',
    }
    for name in shapes:
        scan(Path("set", name))
    labels = read(write_cvat(Path("set/annotations.xml"), shapes)).labels
    assert [(each.plane, each.is_model_labelled) for each in labels] == [
        ("other", False),
        ("head", True),
        ("head", False),
    ]
    Path("set/annotations.xml").write_text('<annotations><track id="0"/></annotations>')
    with pytest.raises(UsageError, match="CVAT for images"):
        read("set")


def test_our_own_format_needs_no_splits(labels):
    table = shutil.copytree(labels, "labels") / Path("scans.csv")
    text = table.read_text()
    table.write_text(text.replace(",train,", ",,").replace(",test,", ",,"))
    assert len(read("labels").labels) == 32
    table.write_text(text.replace(",train,", ",,"))
    with pytest.raises(UsageError, match="line 2: split should be"):
        read("labels")
