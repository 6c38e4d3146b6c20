"""Why a file's text is not what its author meant, in words that name the mend."""

import re
import unicodedata
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper
from itertools import islice

import yaml

from sparksim.scenario import limits

TOO_DEEP = f"this is nested past the limit of {limits.NESTING} levels"
# What web pages, word processors and input methods put in place of YAML's spaces and punctuation.
_LOOKALIKES = re.compile("[\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff\u2018\u2019\u201c\u201d\u2013\u2212\uff01-\uff5e]")


def _lines(text: bytes, first: int, last: int) -> Iterator[tuple[int, str]]:
    """By number, one at a time, as there may be millions."""
    return islice(enumerate(TextIOWrapper(BytesIO(text), "utf-8-sig", "replace"), 1), first - 1, last)


def lookalike(text: bytes, first: int, last: int) -> str | None:
    """The mend for a character on these lines that only looks like the right one."""
    for number, line in () if text.isascii() else _lines(text, first, last):
        if found := _LOOKALIKES.search(line.partition("#")[0]):
            name = unicodedata.name(found[0]).lower()
            return f"line {number} has a {name} (U+{ord(found[0]):04X}): if that is not meant, retype it"
    return None


def explain_syntax(error: yaml.MarkedYAMLError, text: bytes) -> tuple[int, str]:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    begun = error.context_mark.line + 1 if error.context_mark else line
    if "simple key" in str(error.context):  # YAML notices a missing colon only on the next line
        line = min(begun, line)
    if "nesting depth" in str(error.problem):  # the parser looks ahead, and may meet its own limit first
        return line, TOO_DEEP
    # At the end of the file, the parser may be one line past the last.
    line, shown = max(_lines(text, max(line - 1, 1), line), default=(line, ""))
    if shown.startswith("```"):
        mend = "remove the ``` lines round the scenario"
    elif re.match(r"<{7}|={7}|>{7}", shown):
        mend = "resolve the merge conflict"
    elif re.match(r"[ -]*\t", shown):
        mend = "indent with spaces, not tabs"
    elif "local[" in shown:
        mend = 'inside { }, put quotes round "local[N]"'
    elif "invalid Unicode character" in str(error.problem):
        mend = "write the character itself, or remove it if it is half of one"
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        mend = "put text that has backslashes in single quotes"
    else:
        mend = lookalike(text, 1, line) or "check the indentation, brackets and quotes, and the space after each colon"
    where = f", {error.context} from line {begun}" if begun < line else ""
    return line, f"this is not valid YAML: {error.problem}{where}; {mend}"


def explain_bytes(error: yaml.reader.ReaderError, text: bytes) -> tuple[int, str]:
    line = text.count(b"\n", 0, error.position) + 1
    if "control characters" in error.reason:
        return line, f"this has the control character U+{error.character:04X}; remove it, and save the file as UTF-8"
    return line, "this is not UTF-8 text; save the file as UTF-8"
