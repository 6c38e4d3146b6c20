"""What is shown of a location, and which local files it leads to."""

from pathlib import Path

import pytest

from sparksim.support.locations import local_paths, shown_location


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("logs/what?#@.log", "logs/what?#@.log"),
        ("caf\udce9", "caf\\udce9"),
        ("https://me:SECRET@host:80/log?sig=SECRET#SECRET", "https://host:80/log"),
        ("https://host/log#SECRET", "https://host/log"),
        ("https://host/log;jsessionid=SECRET", "https://host/log"),
        ("https://host/log?as=me@work&sig=SECRET", "https://host/log"),
        ("https://host/log?a=\nSECRET::s3://SECRET", "https://host/log"),
        ("s3://SECRET:SEC/RET@SECRET@bucket/log", "s3://bucket/log"),
        ("https://me:SECRET?SECRET@host/log", "https://..."),
        ("ftp://me:SEC/RET#SECRET@host/log", "ftp://..."),
        ("zip://log::https://me:SECRET@host/a.zip?SECRET", "zip://log::https://host/a.zip"),
        ("zip://log::https://me:SECRET?SECRET@host/a.zip", "zip://..."),
        (Path("https://me:SECRET@host/log?SECRET"), "https:/host/log"),
    ],
)
def test_what_is_shown(location, shown):
    assert shown_location(location) == shown


@pytest.mark.parametrize(
    ("location", "paths"),
    [
        ("a::b", ["a::b"]),
        ("file:///a/log", ["/a/log"]),
        ("local://log", ["log"]),
        ("file://~/log", [str(Path.home() / "log")]),
        ("zip://inner::file:///a.zip", ["/a.zip"]),
        ("zip://inner::a.zip", ["a.zip"]),
        ("simplecache://log::file://", ["log"]),
        ("zip://inner::s3://bucket/a.zip", []),
    ],
)
def test_the_local_files_behind_a_location(location, paths):
    assert local_paths(location) == paths
