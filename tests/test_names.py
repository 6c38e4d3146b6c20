"""A class's name has one meaning in the whole source."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE = ("actors", "messages", "policies", "workbench")


def test_no_two_classes_share_a_name():
    paths = [path for folder in SOURCE for path in (ROOT / folder).rglob("*.py")]
    names = Counter(name for path in paths for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.M))
    assert "DAGScheduler" in names
    assert [name for name, count in names.items() if count > 1] == []
