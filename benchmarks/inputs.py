"""Inputs for the speed benchmarks, made from test scans, to which nothing was tuned."""

import io
import os
from functools import cached_property
from itertools import cycle, islice

import cv2
import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from benchmarks.common import labels
from benchmarks.makes.sets import screens
from benchmarks.markings import FONTS
from fetometry import read
from fetometry.parallel import thread_map
from tests.support import dicom, save_dicom, save_video

_BY_PILLOW = {
    uid.JPEGBaseline8Bit: ("JPEG", {"quality": 90}),
    uid.JPEG2000Lossless: ("JPEG2000", {"no_jp2": True}),
}


def _jpeg_lossless(plain, path):
    import gdcm

    reader = gdcm.ImageReader()
    change = gdcm.ImageChangeTransferSyntax()
    writer = gdcm.ImageWriter()
    reader.SetFileName(str(plain))
    reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    writer.Write()
    return path


def _encapsulated(dataset, stream, syntax):
    dataset.PixelData, dataset["PixelData"].VR = encapsulate([stream.getvalue()]), "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def as_jpeg(dataset):
    Image.fromarray(dataset.pixel_array).save(stream := io.BytesIO(), "JPEG", quality=90)
    return _encapsulated(dataset, stream, uid.JPEGBaseline8Bit)


class Inputs:
    def __init__(self, folder):
        self.folder = folder
        self.labels = labels("test")

    def frames(self, structure, count=12):
        chosen = [label for label in self.labels if structure in label.shapes]
        return [read(label.image).frame() for label in chosen[:: len(chosen) // count][:count]]

    @cached_property
    def head(self):
        return read([label for label in self.labels if label.source == "hc18"][60].image).frame()

    @cached_property
    def _pngs(self):
        def saved(number):
            path = self.folder / f"{number}.png"
            Image.fromarray(read(self.labels[number].image).frame()).save(path)
            return path

        return list(thread_map(saved, range(len(self.labels))))

    def archive(self, count, in_a_folder=500, are_distinct=False):
        """The test split as PNG files, repeated."""
        root = self.folder / f"archive-{count}-{in_a_folder}-{are_distinct}"
        for number, png in enumerate([] if root.exists() else islice(cycle(self._pngs), count)):
            (folder := root / str(number // in_a_folder)).mkdir(parents=True, exist_ok=True)
            if are_distinct:  # Review takes equal files for one scan.
                (folder / f"{number}.png").write_bytes(png.read_bytes() + b"%d" % number)
            else:
                os.link(png, folder / f"{number}.png")
        return root

    def screens(self, count):
        """Whole screens with calipers and printed results, of held-back makes, four to a woman."""
        root = self.folder / f"screens-{count}"
        for number, (*_, rgb) in enumerate(screens("held_back", FONTS, range(count))):
            (folder := root / f"Woman {number // 4}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(rgb).save(folder / f"{number}.png", compress_level=1)
        return root

    def still(self, columns=800, rows=540):
        path = self.folder / f"still-{columns}.png"
        Image.fromarray(cv2.resize(self.head, (columns, rows))).save(path)
        return path

    def four_panes(self):
        screens = [label for label in self.labels if label.source == "barcelona" and label.scale]
        views = [cv2.resize(read(label.image).frame(), (800, 540)) for label in screens[::45][:4]]
        Image.fromarray(np.block([views[:2], views[2:]])).save(path := self.folder / "four.png")
        return path

    def clip(self, count, as_dicom=False):
        """800x600, drifting over a head, an abdomen and a femur in turn."""
        views = [
            cv2.resize(self.frames(name)[3], (800, 600)) for name in ("head", "abdomen", "femur")
        ]
        frames = (np.roll(views[n // 50 % 3], n % 50 // 2, 1) for n in range(count))
        if as_dicom:
            # A made-up scale would conflict with the scans' rulers, and time only refusals.
            unscaled = dicom(np.stack(list(frames)), regions=[])
            return save_dicom(self.folder / f"clip-{count}.dcm", unscaled)
        return save_video(self.folder / f"clip-{count}.mp4", frames)

    def exam(self, count):
        """Scans of one study, which agree, so that the whole report is drawn."""
        from fetometry.demo.simulated_exam import write_simulated_exam

        root = self.folder / f"exam-{count}"
        paths = list(write_simulated_exam(root))
        for number in range(len(paths), count):
            os.link(paths[number % len(paths)], root / f"{number}.dcm")
        return root

    def encodings(self):
        """The same head in each DICOM encoding."""
        plain = save_dicom(self.folder / "plain.dcm", dicom(self.head))
        yield "uncompressed", plain
        yield "JPEG lossless", _jpeg_lossless(plain, self.folder / "lossless.dcm")
        names = {
            uid.RLELossless: "RLE",
            uid.JPEGLSLossless: "JPEG-LS",
            uid.JPEGBaseline8Bit: "JPEG",
            uid.JPEG2000Lossless: "JPEG 2000",
            uid.MPEG4HP41: "H.264",
        }
        for syntax, name in names.items():
            dataset, stream = dicom(self.head), io.BytesIO()
            if syntax in _BY_PILLOW:
                Image.fromarray(self.head).save(
                    stream, _BY_PILLOW[syntax][0], **_BY_PILLOW[syntax][1]
                )
            elif syntax == uid.MPEG4HP41:
                stream.write(save_video(self.folder / "still.h264", [self.head]).read_bytes())
            else:
                dataset.compress(syntax)
            if stream.tell():
                _encapsulated(dataset, stream, syntax)
            yield name, save_dicom(self.folder / f"{syntax}.dcm", dataset)
