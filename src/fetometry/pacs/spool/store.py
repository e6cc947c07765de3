"""The spool as a whole: opening it, and deleting what is old."""

import time
from pathlib import Path

from fetometry.pacs.spool import database
from fetometry.pacs.spool.expired import REMEMBER_CONTENTS, ExpiredStudies
from fetometry.pacs.spool.folder import SpoolFolder, sync
from fetometry.pacs.spool.inbox import Inbox
from fetometry.pacs.spool.outbox import Outbox
from fetometry.pacs.spool.room import Room
from fetometry.pacs.spool.troubles import Troubles

_HISTORY_S = 365 * 24 * 3600
"""A correction that comes within a year still names the report that it replaces."""
_EXPIRED_AT_ONCE = 20
"""Small steps need little room on a full disk, and do not keep senders waiting."""


class Spool:
    def __init__(
        self,
        path: Path,
        cap_bytes: float,
        with_picture: bool,
        quiet_s: float,
        with_pdf: bool = False,
    ) -> None:
        self.folder = SpoolFolder(path)
        self.room = Room(self.folder.path, with_picture or with_pdf)
        self.room.clear_for(0)
        self._database = database.SpoolDatabase(path / database.FILE_NAME, self.folder.files)
        sync(path)
        self.inbox = Inbox(self._database, self.folder, self.room, cap_bytes)
        self.outbox = Outbox(self._database, self.folder, self.room)
        self.expired = ExpiredStudies(self._database)
        self.troubles = Troubles(self._database)
        named = self._database.rows(
            "SELECT file FROM objects UNION SELECT file FROM former_copies "
            "UNION SELECT file FROM deliveries"
        )
        self.folder.delete_all_but({row["file"] for row in named})
        self.outbox.resume(with_picture, with_pdf)
        self.outbox.delete_spent_pictures()
        self.inbox.resume()
        self._database.change("UPDATE node SET quiet_s = ?", quiet_s)
        self.room.tend()

    def close(self) -> None:
        self._database.close()
        self.folder.close()

    def _expire_some(self, keep_s: float) -> int:
        files = []
        with self._database.transaction() as connection:
            expired = connection.execute(
                "SELECT study FROM studies WHERE reported = arrivals AND changed_at < ? "
                "AND study NOT IN (SELECT study FROM pending) LIMIT ?",
                (time.time() - keep_s, _EXPIRED_AT_ONCE),
            ).fetchall()
            for (study,) in expired:
                connection.execute(REMEMBER_CONTENTS, {"study": study})
                connection.execute("DELETE FROM studies WHERE study = ?", (study,))
                files += connection.execute(
                    "DELETE FROM objects WHERE study = ? RETURNING file", (study,)
                ).fetchall()
                files += connection.execute(
                    "DELETE FROM deliveries WHERE report IN "
                    "(SELECT report FROM reports WHERE study = ?) RETURNING file",
                    (study,),
                ).fetchall()
        self.folder.delete(row["file"] for row in files)
        return len(expired)

    def expire(self, keep_s: float) -> int:
        """Delete the studies that are done and old, and give their number."""
        total = 0
        while count := self._expire_some(keep_s):
            total += count
        self._database.change(
            "DELETE FROM reports WHERE made_at < ? AND study NOT IN (SELECT study FROM studies)",
            time.time() - _HISTORY_S,
        )
        return total
