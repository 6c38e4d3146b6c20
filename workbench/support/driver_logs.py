"""Tells the text that a Spark driver prints, which people often bring in place of its event log."""

import re

HEAD_BYTES = 1 << 16  # the program's own output, or YARN's headings, may come first
WHERE_EVENT_LOGS_ARE = (
    "Spark writes one to spark.eventLog.dir (/tmp/spark-events unless set) when spark.eventLog.enabled is true, and "
    "the History Server has a Download link for it"
)
NOT_AN_EVENT_LOG = f"this is a driver's text log, not an event log. {WHERE_EVENT_LOGS_ARE}"

_LEVEL = rb"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b"
_CLOCK = rb"\d\d:\d\d:\d\d"
# Each starts a line, so that lines which a scenario quotes in a comment or a description do not count.
_LAYOUTS = (
    rb"\[?(?:\d[\d/.-]{7,9}[ T])?" + _CLOCK + rb".{0,120}?\b" + _LEVEL,
    rb"[ \[]?" + _LEVEL + rb"[^:\n].{0,60}?(?:" + _CLOCK + rb"|org\.apache\.)",
    rb"(?:\d+ +)?\[[^\]\n]{1,80}\] +" + _LEVEL,
    rb'(?:\{(?!\s*"Event").{0,300}?|  )"(?:log\.)?level" ?: ?"' + _LEVEL,
    rb"Setting default log level to|Using Spark's \w+ log4j profile",
)


def is_driver_log(head: bytes) -> bool:
    """Whether a line near the start is in one of log4j's usual layouts, plain or JSON."""
    return re.search(rb"(?m)^(?:\xef\xbb\xbf)?(?:%b)" % b"|".join(_LAYOUTS), head[:HEAD_BYTES]) is not None
