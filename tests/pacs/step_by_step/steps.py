"""A node whose steps are called by hand, with a clock and an archive that are made up."""

import itertools
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
from pydicom import Dataset

from fetometry import NoMeasurement, Result, Segment
from fetometry.model.geometry import Box
from fetometry.pacs import reporting, sending
from fetometry.pacs.documents import object_key, study_key
from fetometry.pacs.spool.inbox import Arrival
from fetometry.pacs.spool.same_image import ImageMarks
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.status import status
from fetometry.scans.dicom_header import header_of
from fetometry.scans.origin import Origin
from fetometry.scans.scan import Pane
from fetometry.services.options import Options
from tests.pacs.conftest import USUAL
from tests.pacs.peers import OUR_CLASSES, SUCCESS
from tests.support import dicom, finding

STUDY = "1.2.3"


WARNING = 0xB000


class Clock:
    def __init__(self):
        self.now = 2e9

    def time(self):
        return self.now

    monotonic = time


class FakeArchive:
    """Stands in for both pynetdicom's entity and its association."""

    def __init__(self, clock):
        self.clock = clock
        self.classes = OUR_CLASSES
        self.answer = lambda dataset: SUCCESS
        self.offered = []
        self.timeouts_s = []

    def add_requested_context(self, *_):
        pass

    def associate(self, *_, evt_handlers, **__):
        self.is_established = True
        self.accepted_contexts = [SimpleNamespace(abstract_syntax=each) for each in self.classes]
        self.timeouts_s.append(self.dimse_timeout)
        wire = SimpleNamespace(socket=SimpleNamespace(close=lambda: None))
        for _event, handler in evt_handlers:
            handler(SimpleNamespace(assoc=SimpleNamespace(dul=SimpleNamespace(socket=wire))))
        return self

    def send_c_store(self, dataset):
        self.offered.append(dataset)
        answer = Dataset()
        if (code := self.answer(dataset)) is not None:
            answer.Status = code
        return answer

    def abort(self):
        self.is_established = False

    release = abort


class Steps:
    """A node whose every step is called by hand. It is its own backlog, with made-up results."""

    def __init__(self, clock, archive, with_picture):
        self.clock, self.archive = clock, archive
        self.results, self.serials = {}, itertools.count()
        self.spool = Spool(USUAL.spool, USUAL.cap_bytes, with_picture, quiet_s=0)
        setup = replace(USUAL, quiet_s=0, with_picture=with_picture)
        self.reporter = reporting.Reporter(setup, Options.of(), self.spool, self, lambda: None)
        self.sender = sending.Sender(setup, self.spool)
        self.is_measured = True

    def is_measuring(self, study):
        return not self.is_measured

    def results_of(self, objects):
        return [self.results[held.file] for held in objects]

    def receive(self, image=1, fl_mm=33, patient="1", reason=None, study=STUDY, **hashes):
        """`hashes` may give the arrival a `content` or `marks`. Otherwise it is like no other."""
        instance = f"{study}.{image}"
        dataset = dicom(np.zeros((60, 60), np.uint8), study=study, PatientID=patient)
        dataset.SOPInstanceUID, dataset.SeriesInstanceUID = instance, f"{study}.0"
        dataset.StudyDate = date(2026, 6, 15).strftime("%Y%m%d")
        origin = Origin("spool", header_of(dataset), Pane(Box(0, 0, 60, 60)))
        key = object_key(study, instance)
        known = {"source": key, "study_uid": study, "image_uid": instance, "origin": origin}
        result = finding("FL", fl_mm, shapes={"femur": Segment(5, 5, 50, 9)}, **known)
        if reason:
            result = Result(**known).failed(NoMeasurement(reason, "No."))
        incoming = self.spool.folder.new_incoming()
        incoming.write_bytes(b"pixels")
        content = f"{next(self.serials):012d}"
        arrival = Arrival(key, study_key(study), instance, content, patient, ImageMarks())
        arrival = arrival._replace(**hashes)
        self.results[self.spool.inbox.add(incoming, arrival).file] = result

    def report(self):
        while self.reporter.report_next():
            pass

    def sent(self):
        """What the archive is offered next, once all that is due has been reported."""
        self.report()
        before = len(self.archive.offered)
        self.sender.send_new()
        return self.archive.offered[before:]

    def retried(self, after_s):
        self.clock.now += after_s
        before = len(self.archive.offered)
        assert self.sender.retry_next() == (len(self.archive.offered) > before)
        return self.archive.offered[before:]

    @property
    def is_done(self):
        return not self.spool.outbox.has_pending()

    @property
    def troubles(self):
        return " ".join(f"{each.code} {each.cause}" for each in status(USUAL.spool).stuck)


with_pictures = pytest.mark.parametrize("steps", [True], indirect=True)


def patient_of(report):
    return report.PatientID.decode().strip()


def uids(*reports):
    return [report.SOPInstanceUID for report in reports]
