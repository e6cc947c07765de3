"""The spool as a whole, and opening it."""

from pathlib import Path

from fetometry.pacs.spool import database
from fetometry.pacs.spool.expired import ExpiredStudies
from fetometry.pacs.spool.folder import SpoolFolder, sync
from fetometry.pacs.spool.gaps import Gaps
from fetometry.pacs.spool.inbox import Inbox
from fetometry.pacs.spool.outbox import Outbox
from fetometry.pacs.spool.room import Room
from fetometry.pacs.spool.troubles import Troubles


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
        self.troubles = Troubles(self._database)
        self.outbox = Outbox(self._database, self.folder, self.room, self.troubles)
        self.expired = ExpiredStudies(self._database, self.folder)
        self.gaps = Gaps(self._database)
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

    def expire(self, keep_s: float) -> int:
        """Delete what is old, and give the number of studies among it."""
        count = self.expired.expire(keep_s)
        self.outbox.drop_outdated_pictures()
        self.gaps.forget_old()
        self.troubles.forget_past_events()
        return count
