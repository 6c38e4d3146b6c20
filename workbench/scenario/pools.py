"""Spark's fairscheduler.xml (POOL-5)."""

import re
from pathlib import Path
from xml.etree import ElementTree

from sparksim.errors import InputError
from sparksim.scenario import limits
from sparksim.scenario.model import Pool


def read_pools(location: str | Path, folder: Path = Path()) -> dict[str, Pool]:
    """As in Spark, a blank or bad value takes its default, and the first pool of a name is the one that counts."""
    path = folder / re.sub(r"^file:(//)?", "", str(location))
    try:
        with path.open("rb") as file:
            root = ElementTree.fromstring(file.read(limits.FILE_BYTES))
    except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
        cause = error.strerror if isinstance(error, OSError) else f"it is not valid XML ({error})"
        raise InputError(f"the pools file {path} cannot be read: {cause}") from None

    def number(pool: ElementTree.Element, tag: str, default: int) -> int:
        text = pool.findtext(tag, "").strip()
        return max(default, int(text)) if re.fullmatch(r"[+-]?[0-9]{1,9}", text) else default

    pools: dict[str, Pool] = {}
    for pool in root.iter("pool"):
        fair = pool.findtext("schedulingMode", "").strip().upper() == "FAIR"
        spec = Pool(
            weight=number(pool, "weight", 1), min_share=number(pool, "minShare", 0), mode="FAIR" if fair else "FIFO"
        )
        if name := pool.get("name", "").strip():
            pools.setdefault(name, spec)
    return pools
