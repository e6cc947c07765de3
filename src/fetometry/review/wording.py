"""The command's messages as the page says them: with its own controls in place of flags."""

import re

from fetometry.reports.sheets import printable

_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"give --plane", "choose its plane"),
        (r"Draw it in `fetometry review`", "Use Draw"),
        (r"Undo that there", "Accept or Automatic brings it back"),
        (r"Give --mm-per-pixel or --scales|--ruler-mm X states [^.]*", "Use Set scale"),
        (r"give --chart \S+\.", "choose it under Chart."),
        (r"Give --scan-date", "Type it under Scan date"),
        (r" \(--[^)]*\)", ""),
        (r"accept its view in review, or type the value", "check its view, and press Accept"),
        (
            r"Put them in subfolders .*? in review|Sort or review the scans",
            "Use Fetus or Exam on each scan, or choose the view that counts",
        ),
        (r" If it is in centimetres, give \S+cm\.", ""),
        (r"( [^.]*--[a-z][^.]*\.)+", " Use Set scale, and then choose its plane."),
    )
]


def for_page(message: str) -> str:
    for pattern, replacement in _REWORDINGS:
        message = pattern.sub(replacement, message)
    return printable(message)
