"""Our rules for partitions and Spark's own classes, given the same generated sizes."""

import json
import subprocess
from itertools import accumulate
from random import Random

import pytest

from sparksim.policies import SparkConf
from sparksim.policies.coalescing import coalesce
from sparksim.policies.file_splits import file_partitions
from sparksim.policies.skewed_joins import split_side
from tests.oracle import spark as real_spark

pytestmark = [
    pytest.mark.skipif(real_spark.missing() is not None, reason=str(real_spark.missing())),
    pytest.mark.xdist_group("spark"),
]


def sizes_of(random):
    """Some empty, most ordinary and a few large."""
    empty = random.choice([0, 0.1, 0.9])
    return [
        0 if random.random() < empty else random.randint(1, random.choice([100] * 5 + [3000]))
        for _ in range(random.randint(1, 30))
    ]


def files(random):
    sizes, parallelism, splittable = (
        [size + 1 for size in sizes_of(random)],
        random.randint(1, 40),
        random.random() < 0.7,
    )
    conf = {
        "spark.sql.files.maxPartitionBytes": str(random.randint(20, 2000)),
        "spark.sql.files.openCostInBytes": str(random.randint(0, 60)),
    }
    ours = file_partitions(sizes, SparkConf(conf), parallelism, splittable=splittable)
    conf["spark.sql.leafNodeDefaultParallelism"] = str(parallelism)
    return {"rule": "files", "sizes": sizes, "splittable": splittable, "conf": conf}, ours


def coalescing(random):
    sizes, limits = sizes_of(random), [random.randint(1, 500), random.randint(1, 12), random.randint(1, 80)]
    apart = [index for index, size in enumerate(sizes) if size > 1000 and random.random() < 0.7]
    conf = {
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": str(limits[0]),
        "spark.sql.adaptive.coalescePartitions.minPartitionSize": str(limits[2]),
    }
    runs = coalesce(sizes, SparkConf(conf), limits[1], apart)
    ours = [end for run in runs for end in (run.start, run.stop) * (1 + (run.start in apart))]
    return {"rule": "coalesce", "sizes": sizes, "apart": apart, "limits": limits, "conf": {}}, ours


def splitting(random):
    sizes, outputs = sizes_of(random), [size + 1 for size in sizes_of(random)]
    conf = {
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": str(random.randint(1, 400)),
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": str(random.randint(1, 600)),
        "spark.sql.adaptive.skewJoin.skewedPartitionFactor": random.choice(["1.5", "5"]),
    }
    before = [0, *accumulate(outputs)]
    ours = [
        number
        for partition, fractions in split_side(sizes, outputs, SparkConf(conf)).items()
        for done in accumulate(fractions[:-1], initial=0)
        for number in (partition, before.index(round(done * before[-1])))
    ]
    return {"rule": "split", "sizes": sizes, "outputs": outputs, "conf": conf}, ours


def test_files_are_packed_and_shuffles_merged_and_split_as_spark_does(harness):
    cases = [rule(Random(seed)) for rule in (files, coalescing, splitting) for seed in range(500)]
    questions = "".join(json.dumps(question) + "\n" for question, _ in cases)
    command, env = harness.command("PartitionRules"), real_spark.ON_LOOPBACK
    done = subprocess.run(command, input=questions, capture_output=True, text=True, env=env, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    for (question, ours), answer in zip(cases, done.stdout.splitlines(), strict=True):
        assert ours == [int(number) for number in answer.split()], question
    assert sum(bool(ours) for question, ours in cases if question["rule"] == "split") > 150
