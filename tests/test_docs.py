"""The manual's commands and code run, and print what the manual says.

Each page runs from top to bottom in a scratch folder that holds copies of examples/ and tests/logs/.

- Every command in an `sh` block, and after `$ ` in a `console` block, runs, except for `make` in an `sh` block.
  They must exit 0, or as a closing `# exits N` says.
- The lines under a `console` command must be in its output, in order. `...` stands for anything.
- A page's `python` blocks run in order as one program, and then the `test_` functions that they define.
- After the language, `title="name"` saves a block as that file and `skip` leaves it out.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w+)([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
# Runs each block as it is sent, so that commands and code can take turns.
INTERPRETER = """
import __main__, os, sys
answers = os.fdopen(os.dup(1), "w", 1)
os.dup2(2, 1)
sys.path.insert(0, "")
for path in sys.stdin:
    before = dict(vars(__main__))
    exec(compile(open(path.strip(), encoding="utf-8").read(), path.strip(), "exec"), vars(__main__))
    [f() for name, f in list(vars(__main__).items()) if name.startswith("test_") and before.get(name) is not f]
    print("done", file=answers)
"""


def commands(language, body):
    """Each command with the lines that it should print."""
    found = []
    for line in body.replace("\\\n", "").splitlines():
        if language == "sh" or line.startswith("$ "):
            found.append((line.removeprefix("$ "), []))
        elif line.strip():
            assert found, f"no command prints this: {line}"
            found[-1][1].append(line)
    return [entry for entry in found if language == "console" or not entry[0].startswith("make ")]


def first_missing(wanted, output):
    lines = (line.rstrip() for line in output.splitlines())
    for line in wanted:
        pattern = re.compile(".*".join(map(re.escape, line.rstrip().split("..."))))
        if line.strip() != "..." and not any(map(pattern.fullmatch, lines)):
            return line
    return None


def run_command(command, wanted, folder):
    done = subprocess.run(
        ["bash", "-c", command], cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=600
    )
    output, status = done.stdout + done.stderr, re.search(r"# exits (\d+)", command)
    assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{output}"
    assert "Traceback" not in done.stderr, f"{command}\n{output}"
    missing = first_missing(wanted, output)
    assert missing is None, f"{command}\ndid not print, in its place: {missing}\n{output}"


def run_page(text, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", INTERPRETER], cwd=folder, env=ENVIRONMENT, **pipes) as python:
        for block in BLOCK.finditer(text):
            language, marks, body = block[2], block[3], textwrap.dedent(block[4])
            line = text.count("\n", 0, block.start()) + 1
            if title := re.search(r'title="([^"]+)"', marks):
                (folder / title[1]).parent.mkdir(parents=True, exist_ok=True)
                (folder / title[1]).write_text(body, encoding="utf-8")
            elif "skip" in marks.split():
                continue
            elif language == "python":
                (folder / f"line_{line}.py").write_text("\n" * line + body, encoding="utf-8")
                print(f"line_{line}.py", file=python.stdin)
                assert python.stdout.readline() == "done\n", f"the block at line {line} failed: see standard error"
            elif language in ("sh", "console"):
                for command, wanted in commands(language, body):
                    run_command(command, wanted, folder)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page, tmp_path):
    for folder in ("examples", "tests/logs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    run_page(page.read_text(encoding="utf-8"), tmp_path)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## JSON, and `more`\n[a](#json-and-more) [b](a.md#json) [c](b.md) [d](#gone)", encoding="utf-8")
    assert list(broken_links(page)) == ["a.md#json", "b.md", "#gone"]


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nsparksim --no-such-option\n```",
        "```console\n$ sparksim --version\nsparksim 0.0.0...\n```",
        "```sh\necho a b > made.txt\n```\n```console\n$ grep a made.txt\na ... c\n```",
        "```console\nsparksim --version\n```",
        "```python\nx = 1\n```\n```python\ndef test_x():\n    assert x == 2\n```",
    ],
)
def test_a_wrong_page_is_caught(text, tmp_path):
    with pytest.raises(AssertionError):
        run_page(text, tmp_path)
