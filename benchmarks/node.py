"""The node between DCMTK's storescu and storescp."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

import psutil
from pydicom import uid

from benchmarks.common import resident_mb, show
from benchmarks.inputs import as_jpeg
from fetometry import read
from fetometry.pacs.spool import status
from tests.pacs import support as peers
from tests.support import dicom, save_dicom, wait_until

_STUDY_IMAGES, _SENDERS, _QUIET_S = 60, 4, 2


def _studies(inputs):
    """Real scans as JPEG, as a scanner sends them."""
    chosen = inputs.labels[:: len(inputs.labels) // _STUDY_IMAGES][:_STUDY_IMAGES]
    return [as_jpeg(dicom(read(label.image).frame(), [])) for label in chosen]


def _write(datasets, folder, first, count):
    for number, dataset in enumerate(islice(cycle(datasets), count), first):
        dataset.StudyInstanceUID = f"2.25.{1 + number // _STUDY_IMAGES}"
        dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = uid.generate_uid()
        save_dicom(Path(folder, f"{number}.dcm"), dataset)
    return sorted(Path(folder).iterdir(), key=lambda path: int(path.stem))


def node(inputs, images=20_000):
    datasets, port = _studies(inputs), peers.free_port()
    (inputs.folder / "node").mkdir()
    with chdir(inputs.folder / "node"), peers.storescp(port):
        with peers.node(port, "--workers", 2, quiet_s=_QUIET_S) as process:
            peers.storescu(process.port, "-xy", *_write(datasets, "one", 0, _STUDY_IMAGES))
            sent_at = time.perf_counter()
            peers.wait_until_sent(2)
            delay_s = time.perf_counter() - sent_at - _QUIET_S

            peers.storescu(process.port, inputs.clip(600, as_dicom=True))
            sent_at = time.perf_counter()
            peers.wait_until_sent(4)
            clip_s = time.perf_counter() - sent_at

            each = images // _SENDERS
            loads = [_write(datasets, f"load-{n}", (n + 1) * 6000, each) for n in range(_SENDERS)]
            peak_mb, started = 0, time.perf_counter()

            def is_done():
                nonlocal peak_mb
                time.sleep(1)
                peak_mb = max(peak_mb, resident_mb(psutil.Process(process.pid)))
                counts = status(Path("spool"))
                is_waiting = counts["Studies waiting"], counts["Objects waiting for the archive"]
                return all(sender.done() for sender in senders) and is_waiting == ("0", "0")

            with ThreadPoolExecutor(_SENDERS) as threads:
                senders = [
                    threads.submit(peers.storescu, process.port, "-xy", *load) for load in loads
                ]
                wait_until(is_done, 3600)
            taken_s = time.perf_counter() - started
        held = int(status(Path("spool"))["Objects held"].replace(",", "")) - _STUDY_IMAGES - 1
    rows = [
        ("A 60-image study: from going quiet until the archive has both", f"{delay_s:.2f} s"),
        ("A 600-frame clip: from its arrival until the archive has both", f"{clip_s:.2f} s"),
        (f"{images:,} images from {_SENDERS} senders: lost", images - held),
        ("Images a second, until all are reported", f"{images / taken_s:.0f}"),
        ("Peak memory, with the workers", f"{peak_mb:.0f} MB"),
    ]
    show(("The node", "Result"), rows)
