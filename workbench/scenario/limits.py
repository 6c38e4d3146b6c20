"""The stated limits on a scenario, all well above real use."""

FILE_BYTES = 32 * 2**20
NESTING = 20
# Values in the file, counting an alias as all that it stands for.
VALUES = 4_000_000
PARTITIONS = 2_000_000
TOTAL_PARTITIONS = 50_000_000
DRAWN_TIMES = 10_000_000
EXECUTORS = 50_000
CORES = 100_000
JOBS = 1_000_000
SECONDS = 100 * 366 * 86_400
BYTES = 2**60
