"""What the log reader refuses. Each limit is far above real use; docs/event-logs.md states them."""

from sparksim.support.errors import InputError

MIB = 1 << 20

MAX_LINE_BYTES = 64 * MIB
MAX_BLOCK_BYTES = 64 * MIB  # one lz4 or snappy block; Spark writes 32 KiB
MAX_LOG_BYTES = 256 * 1024 * MIB  # once decompressed
MAX_EXPANSION = 500  # real logs expand 10 to 60 times
EXPANSION_GRACE_BYTES = 64 * MIB  # a small log may expand as much as it likes
MAX_FILES = 10_000  # in one directory or zip
MAX_DAMAGED_LINES = 1_000
MAX_TASKS = 10_000_000
MAX_UNLOGGED_TASKS = 20_000  # of one stage, whose times would have to be made up


class LogError(InputError):
    """The input is no event log, or cannot be used. The message says why."""
