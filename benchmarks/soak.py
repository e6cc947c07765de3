"""The node among peers that misbehave at random, with kills and a small disk: `make soak`.

It passes if the studies that the archive keeps aborting on are listed as stuck, and if, once it
takes those too, every acknowledged study has one current report that is right. The seed fixes each
study and each peer's choices, though not how their threads interleave. The small disk needs Linux
and root.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import Counter
from contextlib import ExitStack, chdir, contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from benchmarks.soak_cases import POISON, VIEW_OF, Case, left_under_the_wrong_patient
from fetometry import measure
from fetometry.pacs.documents import study_key
from fetometry.pacs.status import status
from tests.pacs import studies, support
from tests.pacs.peers import (
    ACCEPTED,
    DUPLICATE,
    OUT_OF_RESOURCES,
    SUCCESS,
    RawCaller,
    ScriptedArchive,
    store_packets,
)
from tests.support import wait_until

_SENDERS = 3
_DISK_MB = 60
_ARCHIVE_TIMEOUT_S = 2
_STOP_WITHIN_S = 5
_SETTLE_WITHIN_S = 300
_KEEP_S = 15
_NODE_OPTIONS = (
    *("--archive-timeout", _ARCHIVE_TIMEOUT_S, "--stall-timeout", 5),
    *("--keep-hours", _KEEP_S / 3600),
)
_TITLES = (b"SCANNER", b"", b"US1".ljust(16, b"\0"))
_HOLD_NO_SR_UP = ("object-damaged", "picture-outdated", "study-split")
_DOES_NOT_MATCH = 0xB007

events = Counter()


def _pause_s(rng):
    """Now and then the study has expired before its correction comes."""
    return rng.choices([rng.uniform(0, 4), _KEEP_S + 5], [12, 1])[0]


class Soak:
    def __init__(self, seed, has_small_disk):
        self.seed, self.has_small_disk = seed, has_small_disk
        self.port = support.free_port()
        self.is_calm = threading.Event()
        self.takes_poison = False
        self.cases, self.stop_times_s = [], []
        self.archive = ScriptedArchive()
        self.archive.port = support.free_port()
        self._archive_rng = self.rng("archive")
        self.archive.answer = self._answer

    def rng(self, *names):
        return random.Random(repr((self.seed, names)))

    def _answer(self, event):
        if event.dataset.AccessionNumber == POISON and not self.takes_poison:
            return None
        if event.dataset.SOPInstanceUID in {each.SOPInstanceUID for each in self.archive.stored}:
            return DUPLICATE
        fault = self._archive_rng.choices(["none", "abort", "refusal", "delay"], [7, 1, 1, 1])[0]
        if fault == "none" or self.is_calm.is_set():
            return SUCCESS
        events[f"archive: {fault}"] += 1
        if fault == "delay":
            time.sleep(1.1 * _ARCHIVE_TIMEOUT_S)
        return {"abort": None, "refusal": OUT_OF_RESOURCES, "delay": SUCCESS}[fault]

    def keep_archive(self, is_over):
        rng = self.rng("outages")
        while not is_over.is_set():
            with self.archive.listening():
                if self.is_calm.wait(rng.uniform(10, 30)):
                    is_over.wait()
                    return
            events["archive: outage"] += 1
            self.is_calm.wait(rng.uniform(1, 8))

    def _is_acknowledged(self, datasets, rng):
        with suppress(OSError):
            for dataset in datasets:
                with RawCaller(self.port) as caller:
                    if (
                        caller.associate(dataset.SOPClassUID, calling=rng.choice(_TITLES))
                        != ACCEPTED
                    ):
                        return False
                    if (answer := caller.store(dataset)) not in (SUCCESS, _DOES_NOT_MATCH):
                        events["objects refused" if answer else "objects cut off"] += 1
                        return False
            return True
        return False

    def send_studies(self, sender):
        """Like a PACS, it starts a study again from its first object after any failure."""
        for number in count():
            if self.is_calm.is_set():
                return
            rng = self.rng("sender", sender, number)
            case = Case.at_random(rng)
            for datasets, pause_s in [(each, _pause_s(rng)) for each in case.rounds]:
                while not self._is_acknowledged(datasets, rng):
                    time.sleep(1)
                time.sleep(pause_s)
            self.cases.append(case)

    def pester(self):
        rng, half_an_object = self.rng("pest"), b"".join(store_packets(*studies.study()))[:-999]
        with ExitStack() as left_open:
            while not self.is_calm.wait(rng.uniform(0.5, 3)):
                act = rng.choice(["port checks", "silence", "idling", "stalling", "nonsense"])
                events[f"callers: {act}"] += 1
                with suppress(OSError):
                    for _ in range(40 if act == "port checks" else 0):
                        RawCaller(self.port).close()
                    caller = left_open.enter_context(RawCaller(self.port))
                    if act in ("idling", "stalling"):
                        caller.associate()
                    caller.sendall(
                        {"stalling": half_an_object, "nonsense": b"GET /\n"}.get(act, b"")
                    )

    def fill_disk(self):
        """As another program would. It lies beside the spool."""
        rng, filler = self.rng("filler"), Path("disk/filler")
        while self.has_small_disk and not self.is_calm.wait(rng.uniform(10, 30)):
            events["disk filled"] += 1
            with suppress(OSError):
                filler.write_bytes(bytes(_DISK_MB << 20))
            self.is_calm.wait(rng.uniform(2, 10))
            filler.unlink(missing_ok=True)

    def node(self):
        return support.node(self.archive.port, "--port", self.port, *_NODE_OPTIONS, quiet_s=1)

    def run_and_kill_nodes(self, seconds):
        rng, deadline = self.rng("kills"), time.monotonic() + seconds
        while time.monotonic() < deadline:
            with self.node() as process:
                time.sleep(rng.uniform(3, 12))
                for worker in psutil.Process(process.pid).children():
                    if rng.random() < 0.3:
                        events["workers killed"] += 1
                        worker.kill()
                time.sleep(rng.uniform(3, 12))
                if rng.random() < 0.5:
                    events["nodes killed"] += 1
                    continue
                started = time.monotonic()
                process.terminate()
                process.wait()
                self.stop_times_s.append(time.monotonic() - started)

    def is_settled(self):
        time.sleep(1)
        poisoned = [case for case in self.cases if case.image.AccessionNumber == POISON]
        must_be_listed = {study_key(case.image.StudyInstanceUID) for case in poisoned}
        may_be_listed = {
            study_key(datasets[0].StudyInstanceUID) for case in poisoned for datasets in case.rounds
        }
        unsent = {study for (study,) in support.in_spool("SELECT study FROM pending")}
        stuck = status(support.SPOOL).stuck
        listed = {item.study for item in stuck if item.code not in _HOLD_NO_SR_UP}
        is_listed_rightly = must_be_listed <= listed <= may_be_listed
        return support.count("waiting") == 0 and unsent == listed and is_listed_rightly

    def is_all_delivered(self):
        time.sleep(1)
        return support.count("unsent") == 0

    def faults(self):
        images = studies.files(studies.study(*VIEW_OF.values()))
        true_mm = {
            name: measure(path)[0].measurements[name].mm
            for name, path in zip(VIEW_OF, images, strict=True)
        }
        for case in self.cases:
            if case.image.AccessionNumber == POISON:
                events["studies listed as stuck"] += 1
            if fault := case.fault_in(self.archive.reports(), true_mm):
                yield f"Study {study_key(case.image.StudyInstanceUID)} has {fault}."
        for study in left_under_the_wrong_patient(self.archive.reports()):
            yield f"Study {study} has a report under the wrong patient."
        if max(self.stop_times_s, default=0) > _STOP_WITHIN_S:
            yield "SIGTERM took too long."
        for secret in ("ID-", "ller^", "王", "1.2.826", "Traceback", "bug in fetometry"):
            if secret in support.log():
                yield f"The log holds {secret!r}."

    def run(self, seconds):
        def started(work, *arguments):
            thread = threading.Thread(target=work, args=arguments, daemon=True)
            thread.start()
            return thread

        is_over = threading.Event()
        started(self.keep_archive, is_over)
        peers = [started(self.send_studies, number) for number in range(_SENDERS)]
        peers += [started(self.pester), started(self.fill_disk)]
        self.run_and_kill_nodes(seconds)
        self.is_calm.set()
        with self.node():
            try:
                wait_until(lambda: not any(each.is_alive() for each in peers), _SETTLE_WITHIN_S)
                wait_until(self.is_settled, _SETTLE_WITHIN_S)
                self.takes_poison = True
                wait_until(self.is_all_delivered, _SETTLE_WITHIN_S)
            except AssertionError:
                return [f"It did not settle.\n{status(support.SPOOL).as_text()}"]
            finally:
                is_over.set()
        return list(self.faults())


@contextmanager
def _small_disk():
    """Puts the spool on one if it can, and yields whether it could."""
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={_DISK_MB}m tmpfs disk".split()
    is_mounted = sys.platform == "linux" and subprocess.run(mount).returncode == 0
    Path("disk/spool").mkdir()
    support.SPOOL.symlink_to("disk/spool")
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", "disk"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=600, help="of misbehaviour")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), _small_disk() as is_small:
        soak = Soak(given.seed, is_small)
        try:
            faults = soak.run(given.seconds)
        finally:
            node_log = support.log()
    if not is_small:
        print("No small disk could be mounted, so that was not tried.")
    events["studies acknowledged"] = len(soak.cases)
    events["withdrawals"] = sum(map(studies.is_withdrawal, soak.archive.reports()))
    events["pictures dropped for room"] = node_log.count("dropped to make room")
    events["nodes stopped"] = len(soak.stop_times_s)
    for name, number in sorted(events.items()):
        print(f"{number:6}  {name}")
    print(f"The slowest stop took {max(soak.stop_times_s, default=0):.1f} s.")
    if faults:
        sys.exit("\n".join([node_log, *faults]))
    print("Passed.")


if __name__ == "__main__":
    main()
