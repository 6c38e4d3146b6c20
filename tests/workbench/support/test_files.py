"""Output files appear whole or not at all, and never replace an input."""

import os
import stat
from pathlib import Path

import pytest

from sparksim.support.errors import InputError
from sparksim.support.files import check_output, output_file


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_text("old")
    return tmp_path / "old"


def write(path, inputs=()):
    with output_file(path, inputs) as stream:
        stream.write(b"new")


def test_the_file_appears_only_when_whole(old):
    with output_file(old) as stream:
        stream.write(b"new")
        stream.flush()
        assert old.read_text() == "old"
    assert old.read_text() == "new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(
    ("error", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)]
)
def test_a_failure_leaves_the_old_file_and_nothing_else(old, error, seen):
    with pytest.raises(seen), output_file(old) as stream:
        stream.write(b"half")
        raise error
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
def test_an_input_is_not_replaced_under_any_name(old, link):
    other = old.parent / "sub" / ".." / "old"
    if link:
        link(other := old.with_name("other"), old)
    with pytest.raises(InputError, match="would alter the input"):
        write(other, [old])
    assert old.read_text() == "old"


def test_nothing_is_written_into_a_folder_that_is_an_input(tmp_path):
    with pytest.raises(InputError, match="would alter the input"):
        check_output(tmp_path / "new", [tmp_path])


def test_inputs_that_are_not_files_are_no_obstacle(tmp_path):
    write(tmp_path / "new", ["rides", "s3://bucket/log", "q" * 5000])
    assert (tmp_path / "new").read_text() == "new"


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "is a folder"), ("gone/new", "there is no folder"), ("q" * 300, "too long")]
)
def test_a_path_that_cannot_be_written(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_a_link_is_followed_and_a_private_file_stays_private(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    write(link)
    assert link.is_symlink()
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_to():
    reader, writer = os.pipe()
    write(Path(f"/dev/fd/{writer}"))
    assert os.read(reader, 10) == b"new"
    os.close(reader)
    os.close(writer)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device():
    with pytest.raises(InputError, match="No space left"):
        write(Path("/dev/full"))
