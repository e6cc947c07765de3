"""Finding an exam by what the list shows of it, however that is spelled."""

import re
import unicodedata

# Unicode takes none of these apart into a letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def _plain(text: str) -> str:
    """In lower case, without accents or apostrophes."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN_LETTERS)
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub("['\N{RIGHT SINGLE QUOTATION MARK}]", "", bare)


def searchable(shown: str) -> str:
    """Müller is found as Muller and as Mueller."""
    spelled_out = unicodedata.normalize("NFC", shown.casefold()).translate(_SPELLED_OUT)
    return " ".join(dict.fromkeys([_plain(shown), _plain(spelled_out)]))


def words_in(query: str) -> list[str]:
    """Each must be found, in any order."""
    return [word for word in re.split(r"[\s,;^]+", _plain(query)) if word]
