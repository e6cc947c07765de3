"""The node between DCMTK's storescu and storescp.

`python -m benchmarks.node [IMAGES]` runs it alone. With `--against SRC` it also runs the node in
that source folder, such as a checkout of the last release, on the same images.
"""

import argparse
import os
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from itertools import cycle, islice
from pathlib import Path

import psutil
from pydicom import uid

from benchmarks.common import resident_mb, show
from benchmarks.inputs import Inputs, as_jpeg
from fetometry import read
from tests.pacs import support
from tests.support import dicom, save_dicom, wait_until

_STUDY_IMAGES, _SENDERS, _QUIET_S = 60, 4, 2
_USUAL_IMAGES = 4800


def _scans(inputs):
    """Real scans as JPEG, as a scanner sends them."""
    chosen = inputs.labels[:: len(inputs.labels) // _STUDY_IMAGES][:_STUDY_IMAGES]
    return [as_jpeg(dicom(read(label.image).frame(), [])) for label in chosen]


def _write(scans, folder, count):
    paths = []
    for number, dataset in enumerate(islice(cycle(scans), count)):
        if number % _STUDY_IMAGES == 0:
            study_uid = uid.generate_uid()
        dataset.StudyInstanceUID = study_uid
        dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = uid.generate_uid()
        paths.append(save_dicom(folder / f"{number}.dcm", dataset))
    return paths


def _is_all_delivered():
    """It reads the spool of 0.2.0 too."""
    with closing(sqlite3.connect(support.SPOOL / "spool.sqlite")) as database:
        (is_migrated,) = database.execute("PRAGMA user_version").fetchone()
        unsent = "pending" if is_migrated else "reports WHERE NOT is_sent"
        waiting = "studies WHERE reported < arrivals"
        query = f"SELECT (SELECT count(*) FROM {waiting}) + (SELECT count(*) FROM {unsent})"
        return database.execute(query).fetchone() == (0,)


def _cpu_s(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _shared_once_mb(processes):
    """What each has to itself, and the largest of what they share. Linux alone tells that."""
    usages = [process.memory_info() for process in processes]
    shared = [getattr(usage, "shared", 0) for usage in usages]
    return (sum(usage.rss for usage in usages) - sum(shared) + max(shared)) / 1e6


def _seconds_to_deliver(port, *arguments):
    support.storescu(port, *arguments)
    sent_at = time.perf_counter()
    wait_until(_is_all_delivered, 600)
    return time.perf_counter() - sent_at


def _under_load(process, loads):
    main = psutil.Process(process.pid)
    workers = main.children()
    held_before = support.count("held")
    main_before_s, workers_before_s = _cpu_s([main]), _cpu_s(workers)
    peak_mb, peak_shared_once_mb, started = 0, 0, time.perf_counter()
    with ThreadPoolExecutor(_SENDERS) as threads:
        senders = [threads.submit(support.storescu, process.port, "-xy", *load) for load in loads]
        while not (all(sender.done() for sender in senders) and _is_all_delivered()):
            time.sleep(0.25)
            peak_mb = max(peak_mb, resident_mb(main))
            peak_shared_once_mb = max(peak_shared_once_mb, _shared_once_mb([main, *workers]))
    taken_s = time.perf_counter() - started
    images = sum(map(len, loads))
    main_ms = 1000 * (_cpu_s([main]) - main_before_s) / images
    workers_ms = 1000 * (_cpu_s(workers) - workers_before_s) / images
    lost = images - (support.count("held") - held_before)
    return {
        f"{images:,} images from {_SENDERS} senders: lost": lost,
        "Images a second, until all are reported": f"{images / taken_s:.0f}",
        "CPU time an image, to receive, report and send": f"{main_ms:.1f} ms",
        "CPU time an image, to measure": f"{workers_ms:.1f} ms",
        "Peak memory, with the workers": f"{peak_mb:.0f} MB",
        "The same, with shared libraries counted once": f"{peak_shared_once_mb:.0f} MB",
    }


def _figures(folder, studies, clip, loads, source):
    port = support.free_port()
    # pynetdicom installs a storescu and a storescp of its own.
    os.environ["PATH"] = os.pathsep.join(["/usr/bin", os.environ["PATH"]])
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    with (
        chdir(tempfile.mkdtemp(dir=folder)),
        support.storescp(port),
        support.node(port, "--workers", 2, quiet_s=_QUIET_S, env=environment) as process,
    ):
        study_s = _seconds_to_deliver(process.port, "-xy", *studies) - _QUIET_S
        figures = {
            "A 60-image study: from going quiet until the archive has both": f"{study_s:.2f} s"
        }
        if clip:
            clip_s = _seconds_to_deliver(process.port, clip)
            figures["A 600-frame clip: from its arrival until the archive has both"] = (
                f"{clip_s:.2f} s"
            )
        return figures | _under_load(process, loads)


def node(inputs, images=_USUAL_IMAGES, against=None, with_clip=True):
    scans = _scans(inputs)
    study = _write(scans, inputs.folder / "study", _STUDY_IMAGES)
    clip = inputs.clip(600, as_dicom=True) if with_clip else None
    loads = [
        _write(scans, inputs.folder / f"load-{n}", images // _SENDERS) for n in range(_SENDERS)
    ]
    sources = {"Result": None} | ({"Against": against.absolute()} if against else {})
    columns = [_figures(inputs.folder, study, clip, loads, source) for source in sources.values()]
    show(("The node", *sources), [(name, *(each[name] for each in columns)) for name in columns[0]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=int, nargs="?", default=_USUAL_IMAGES)
    parser.add_argument("--against", type=Path, metavar="SRC")
    parser.add_argument("--no-clip", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        node(Inputs(Path(scratch)), given.images, given.against, not given.no_clip)
