"""Installed outside the checkout, the package has one top-level name and works."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = {
    "workbench": "",
    "actors": "actors",
    "messages": "messages",
    "policies": "policies",
    "scenarios": "scenarios",
}


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, as building leaves files behind."""
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def build(kind, source, into):
    call(sys.executable, "-c", f"from setuptools import build_meta as b; b.build_{kind}({str(into)!r})", cwd=source)
    return next(into.iterdir())


def wheel_by_way_of_an_sdist(source, scratch):
    with tarfile.open(build("sdist", shutil.copytree(source, scratch / "copy"), scratch / "sdist")) as sdist:
        sdist.extractall(scratch / "unpacked", filter="data")
    return build("wheel", next((scratch / "unpacked").iterdir()), scratch / "wheel")


def git_url(source, scratch):
    if not shutil.which("git"):
        pytest.skip("needs git")
    repository = shutil.copytree(source, scratch / "repository")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-verify", "-m", "test"]):
        call("git", *step, cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("way", [wheel_by_way_of_an_sdist, git_url])
def test_an_install(way, source, tmp_path):
    pytest.importorskip("pip")
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    call(sys.executable, "-m", "pip", "install", *offline, "--target", site, way(source, tmp_path))

    assert sorted(path.name for path in site.iterdir() if path.suffix != ".dist-info") == ["bin", "sparksim"]
    for folder, package in FOLDERS.items():
        files = (path.relative_to(source / folder) for path in (source / folder).rglob("*") if path.is_file())
        assert [file for file in files if not (site / "sparksim" / package / file).exists()] == []

    # -S leaves out the .pth file by which the checkout is installed.
    libraries = dict.fromkeys(sysconfig.get_path(kind) for kind in ("purelib", "platlib"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *libraries])}
    output = call(sys.executable, "-S", site / "bin" / "sparksim", "run", "rides", env=environment, cwd=tmp_path)
    assert output.startswith("rides: 1 job succeeded; makespan 3s")
