import os
import shutil

import pytest

from sparksim.eventlog.limits import LogError
from sparksim.eventlog.listing import find_logs
from sparksim.eventlog.reader import read_log
from tests.workbench.eventlog.samples import FORMATS, recorded, text_of


def names(location):
    return [log.name for log in find_logs(str(location)).logs]


def test_every_format_is_one_log_however_deep_it_lies(tmp_path):
    shutil.copytree(FORMATS, tmp_path / "team/2026")
    (databricks := tmp_path / "cluster").mkdir()
    for name in ("eventlog", "eventlog-2021-06-14--20-00.gz"):
        (databricks / name).touch()
    assert names(tmp_path) == ["cluster", *sorted(f"team/2026/{path.name}" for path in FORMATS.iterdir())]


@pytest.mark.parametrize("name", ["eventlog_v2_app-20261231104524-0022", "app-20261231104529-0023.lz4"])
def test_one_log_is_a_list_of_one(name):
    assert names(FORMATS / name) == [name]


def test_a_broken_log_is_listed_and_a_stray_file_is_not(tmp_path):
    (tmp_path / "log.txt").write_bytes(text_of("lesson"))
    for name in ("notes.txt", "app-1", "app-2.zstd", ".app-1.crc"):
        (tmp_path / name).write_text("no log")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "twice").symlink_to("log.txt")
    os.mkfifo(tmp_path / "pipe")
    assert names(tmp_path) == ["app-1", "app-2.zstd", "dangling", "log.txt"]
    assert find_logs(str(tmp_path)).strays == ["notes.txt"]


def test_a_rolling_log_stays_whole_beside_a_marker_and_two_applications_stay_apart(tmp_path):
    (tmp_path / "eventlog_v2_a").mkdir()
    (tmp_path / "loose").mkdir()
    for name in ("eventlog_v2_a/events_1_a", "eventlog_v2_a/_SUCCESS", "loose/events_1_b", "loose/events_1_c"):
        (tmp_path / name).touch()
    assert names(tmp_path) == ["eventlog_v2_a", "loose/events_1_b", "loose/events_1_c"]


def test_a_folder_in_a_store(tmp_path):
    pytest.importorskip("fsspec", reason="needs the remote extra")
    shutil.copytree(FORMATS, tmp_path / "logs")
    shutil.copy(recorded("lesson"), tmp_path / "logs")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "logs")
    found = find_logs(f"zip://::file://{archive}").logs
    assert [log.name for log in found] == names(tmp_path / "logs")
    assert all(read_log(log.location).tasks for log in found)


@pytest.mark.parametrize(("name", "cause"), [("", "holds no Spark event log"), ("absent", "no such file")])
def test_nothing_to_scan_is_an_error(tmp_path, name, cause):
    with pytest.raises(LogError, match=cause):
        find_logs(str(tmp_path / name))
