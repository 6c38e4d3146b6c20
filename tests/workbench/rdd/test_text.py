import gzip

import pytest

from sparksim import InputError, run_driver


def parts_of(name, partitions=None):
    return run_driver(lambda sc: sc.textFile(name, partitions).glom().collect()).value


def test_a_line_belongs_to_the_split_in_which_it_starts(tmp_path):
    # 12 bytes in splits of 4. "cc" starts on the boundary at 4 and goes with the first; "e" starts at 10.
    (file := tmp_path / "lines.txt").write_bytes(b"a\nb\ncc\ndd\ne\n")
    assert parts_of(file, 3) == [["a", "b", "cc"], ["dd"], ["e"]]
    assert len(parts_of(file)) == 2


@pytest.mark.parametrize("content", [b"\xef\xbb\xbfone\r\n\r\nt\xc3\xa9\x0cx\r\n", b"one\r\rt\xc3\xa9\x0cx"])
def test_line_ends_and_a_byte_order_mark_are_not_text(tmp_path, content):
    (file := tmp_path / "lines[1].txt").write_bytes(content)
    assert [line for part in parts_of(file, 5) for line in part] == ["one", "", "té\fx"]


def test_a_folder_or_a_pattern_is_read_in_order_without_its_marker_files(tmp_path):
    for name, text in {"part-1": "b", "part-0": "a", "_SUCCESS": "no", ".part-0.crc": "no", "part-2": ""}.items():
        (tmp_path / name).write_text(text)
    assert parts_of(tmp_path) == parts_of(f"{tmp_path}/*") == [["a"], ["b"]]


def test_names_may_be_file_urls_separated_by_commas(tmp_path):
    for name in ("a", "b", "c,d"):
        (tmp_path / name).write_text(name)
    assert parts_of(f"file://{tmp_path}/b,{tmp_path}/a,file:{tmp_path}/b") == [["b"], ["a"], ["b"]]
    assert parts_of(tmp_path / "c,d", 1) == [["c,d"]]


def test_lines_can_be_left_as_bytes(tmp_path):
    (file := tmp_path / "latin.txt").write_bytes(b"t\xe9\nx")
    assert run_driver(lambda sc: sc.textFile(file, use_unicode=False).collect()).value == [b"t\xe9", b"x"]


def test_an_empty_folder_has_no_rows(tmp_path):
    assert run_driver(lambda sc: sc.textFile(tmp_path).map(lambda line: (line, 1)).groupByKey().count()).value == 0


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"missing\.txt: there is no such file"):
        parts_of(tmp_path / "missing.txt")
    (file := tmp_path / "lines.gz").write_bytes(gzip.compress(b"a\n"))
    with pytest.raises(InputError, match=r"lines\.gz: this is not UTF-8"):
        parts_of(file)
