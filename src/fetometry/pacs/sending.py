"""Sending the spool's reports to the archive, until it has taken each one."""

import logging

from pydicom import dcmread, uid
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from fetometry.pacs.connections import ON_CONNECTING, entity
from fetometry.pacs.peers import Archive, Tls
from fetometry.pacs.spool import Spool

log = logging.getLogger("fetometry.node")
_CLASSES = {False: uid.ComprehensiveSRStorage, True: uid.SecondaryCaptureImageStorage}
_KINDS = {False: "SR", True: "picture"}


class Sender:
    def __init__(self, title: str, archive: Archive, tls: Tls | None, spool: Spool) -> None:
        self._caller = entity(title)
        self._archive = archive
        self._tls = tls
        self._spool = spool
        self._last_problems: set[str] = set()
        for sop_class in _CLASSES.values():
            syntaxes = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
            self._caller.add_requested_context(sop_class, syntaxes)

    def _send_over(self, association: Association) -> set[str]:
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        problems = set()
        for number, study, is_picture, path in self._spool.unsent():
            kind = _KINDS[is_picture]
            if not association.is_established:
                return {"The archive does not answer, or turns this node away."}
            if _CLASSES[is_picture] not in accepted:
                hint = " Start the node with --no-picture." * is_picture
                problems.add(f"The archive takes no {kind}.{hint}")
                continue
            code = association.send_c_store(dcmread(path)).get("Status")
            if code is not None and code_to_category(code) in ("Success", "Warning"):
                self._spool.mark_sent(number)
                log.info("Study %s: the archive has its %s.", study, kind)
            else:
                why = "no answer" if code is None else f"status {code:04X}"
                problems.add(f"Study {study}: the archive did not take its {kind} ({why}).")
        return problems

    def send_all(self) -> bool:
        """Whether nothing is left. A problem that lasts is logged once."""
        if not self._spool.unsent():
            return True
        archive = self._archive
        try:
            association = self._caller.associate(
                archive.host,
                archive.port,
                ae_title=archive.title,
                tls_args=(self._tls.client, archive.host) if self._tls else None,
                evt_handlers=[ON_CONNECTING],
            )
            try:
                problems = self._send_over(association)
            finally:
                association.release()
        except (OSError, RuntimeError) as error:
            problems = {f"The archive cannot be reached ({type(error).__name__})."}
        for problem in problems - self._last_problems:
            log.warning("%s It will be tried again.", problem)
        self._last_problems = problems
        return not problems
