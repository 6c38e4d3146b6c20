"""Input past a stated limit is refused, in under 1 GB of address space."""

import subprocess
import sys

import pytest

from tests.workbench.cli.process import sparksim
from tests.workbench.scenario.samples import CLEAN, edited

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def cap(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


def doubling(first, step):
    return f"x-0: &a0 {first}\n" + "".join(f"x-{i + 1}: &a{i + 1} {step.replace('@', f'*a{i}')}\n" for i in range(60))


def many(count, entry):
    return "".join(entry.format(i) for i in range(count))


PAST = {
    "nesting": (lambda: "a: " + "[" * 10**6, "limit of 20 levels"),
    "aliases": (lambda: doubling("[x]", "[@, @]"), "limit of 4,000,000 values"),
    "merges": (lambda: doubling("{x: 1}", "{<<: [@, @]}"), "limit of 4,000,000 values"),
    "aliased text": (lambda: f"x-a: &a {'x' * 10**6}\nx-b: [{'*a, ' * 10**4}]\n{CLEAN}", "limit of 4,000,000 values"),
    "values": (lambda: edited("2s", f"[{'1,' * 33 * 10**6}]"), "limit of 32,000,000 values"),
    "entries": (lambda: edited("jobs:\n", "jobs:\n" + "  - j\n" * 200_000), "limit of 200,000 entries"),
    "settings": (lambda: edited("conf:\n", "conf:\n" + many(10_000, "  spark.k{}: 1\n")), "limit of 10,000 settings"),
    "partitions": (lambda: edited("partitions: 3", "partitions: 10000000000"), "limit of 2,000,000"),
    "unions": (
        lambda: edited("rdds:\n", "rdds:\n  u: {partitions: 1}\n" + unions(60)),
        "limit of 2,000,000",
    ),
    "all partitions": (
        lambda: edited("rdds:\n", "rdds:\n" + many(26, "  r{}: {{partitions: 2000000}}\n")),
        "limit of 50,000,000 partitions",
    ),
    "draws": (
        lambda: edited(
            "rdds:\n", "rdds:\n" + many(6, "  r{}: {{partitions: 2e6, time: {{exponential: {{mean: 1}}}}}}\n")
        ),
        "limit of 10,000,000 drawn times",
    ),
    "executors": (lambda: edited("executors: 2", "executors: 1000000000"), "limit of 50,000"),
    "groups": (lambda: edited("executors: 2", f"executors: [{'{count: 50000}, ' * 1000}]"), "limit of 50,000"),
    "instances": (
        lambda: edited("  executors: 2", "  on_demand: {}").replace(
            "conf:", "conf:\n  spark.executor.instances: 99999999"
        ),
        "limit of 50,000",
    ),
    "cores": (lambda: edited("cores: 2", "cores: 1000000"), "limit of 100,000"),
    "repeats": (lambda: edited("pool: etl", "repeat: 1000000000"), "limit of 1,000,000"),
    "tasks": (
        lambda: edited("pool: etl", "repeat: 1000000").replace("partitions: 2", "partitions: 1000"),
        "limit of 50,000,000 tasks",
    ),
    "time": (lambda: edited("2s", "1e400"), "limit of 100 years"),
    "digits": (lambda: edited("2s", "1" * 10**6 + "!"), "is not a time"),
    "a setting's digits": (lambda: edited("conf:", f"conf:\n  spark.task.cpus: {'1' * 10**6}!"), "limit of 4,096"),
    "many errors": (lambda: edited("2s", f"[{'x,' * 200_000}]"), "time[0]: 'x' is not a time"),
}


def unions(count):
    return "".join(f"  u{'v' * (i + 1)}: {{union: [u{'v' * i}, u{'v' * i}]}}\n" for i in range(count))


def test_each_limit(tmp_path):
    """In one process, as starting it takes longer than the refusals."""
    program = """if True:
        import sys
        from sparksim.support.errors import InputError
        from sparksim.scenario import load_scenario
        for path in sys.argv[1:]:
            try:
                print("loaded", load_scenario(path).name)
            except InputError as error:
                print(repr(error))
    """
    paths = [tmp_path / name for name in PAST]
    for path in paths:
        path.write_text(PAST[path.name][0]())
    command = [sys.executable, "-c", program, *paths, "/dev/zero"]
    done = subprocess.run(command, preexec_fn=cap(1000), capture_output=True, text=True, check=True, timeout=300)
    limits = [limit for _, limit in PAST.values()] + ["limit of 256 MB"]
    assert [line for line, limit in zip(done.stdout.splitlines(), limits, strict=True) if limit not in line] == []
    for path in paths:
        path.unlink()


def test_running_out_of_memory_within_the_limits_is_said_plainly(tmp_path):
    rdds = many(20, "  r{}: {{partitions: 2000000, locations: host-1}}\n")
    (tmp_path / "big.yaml").write_text(edited("rdds:\n", f"rdds:\n{rdds}"))
    done = sparksim("run", tmp_path / "big.yaml", preexec_fn=cap(300))
    assert done.returncode == 2
    assert "more memory than there is" in done.stderr
