"""An imported scenario as YAML, with comments that say what was assumed and where each stage came from."""

import re
import textwrap

from sparksim.eventlog.replay import Replay
from sparksim.scenario import dump_scenario
from sparksim.support.errors import printable

_WIDTH = 110


def annotated_yaml(replay: Replay) -> str:
    lines = ["# From a Spark event log. Run it with a change, such as --executors, to get a prediction with its range."]
    for heading, sentences in (("About the log:", replay.notes), ("Assumed:", replay.guesses)):
        lines += [f"# {heading}"] * bool(sentences)
        for sentence in sentences:
            lines += textwrap.wrap(printable(sentence), _WIDTH, initial_indent="# - ", subsequent_indent="#   ")

    def with_call_site(entry: re.Match[str]) -> str:
        site = str(replay.names.stage(entry[1]))
        return f"  # {printable(site)}\n{entry[0]}" if site else entry[0]

    body = re.sub(r"^  (stage-\d+): \{", with_call_site, dump_scenario(replay.scenario), flags=re.MULTILINE)
    return "\n".join([*lines, body])
