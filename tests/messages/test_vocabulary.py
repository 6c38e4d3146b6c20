import pytest
from pydantic import ValidationError

from sparksim import messages as m
from tests.actors.bench import launch

KINDS = [kind for kind in vars(m).values() if isinstance(kind, type) and issubclass(kind, m.Message)]


def test_every_message_is_frozen_and_its_schema_builds():
    assert m.LaunchTask in KINDS
    for kind in KINDS:
        assert kind.model_config["frozen"]
        with pytest.raises(ValidationError, match="no_such_field"):
            kind(no_such_field=1)


def test_a_message_cannot_be_changed_and_is_checked_when_built():
    with pytest.raises(ValidationError, match="frozen"):
        launch().partition = 1
    with pytest.raises(ValidationError, match="partition"):
        launch(partition="first")


@pytest.mark.parametrize("fields", [{"partitions": ()}, {"partitions": (0, 1), "locations": ((),)}])
def test_a_task_set_needs_tasks_and_a_location_entry_for_each(fields):
    with pytest.raises(ValidationError, match="partition"):
        m.TaskSet(stage_id=0, **fields)


@pytest.mark.parametrize(
    ("reason", "counts"),
    [
        (m.ExceptionFailure(), True),
        (m.TaskResultLost(), True),
        (m.ExecutorLostFailure(executor_id="1", caused_by_app=True), True),
        (m.ExecutorLostFailure(executor_id="1", caused_by_app=False), False),
        (m.FetchFailed(shuffle_id=0), False),
        (m.TaskKilled(), False),
        (m.TaskCommitDenied(), False),
    ],
)
def test_which_ends_count_as_failures(reason, counts):
    """TSM-7."""
    assert reason.counts_as_failure == counts


def child(parent, shuffled=False, **options):
    dependency = m.ShuffleDependency(parent.id, parent) if shuffled else m.NarrowDependency(parent)
    return m.RDDNode(parent.id + 1, "child", parent.partitions, (dependency,), **options)


def test_indeterminacy_comes_from_order_sensitive_work_on_shuffled_input_and_is_inherited():
    """DET-1."""
    source = m.RDDNode(0, "source", 1)
    shuffled = child(source, shuffled=True)
    sampled = child(child(shuffled), order_sensitive=True)
    levels = [rdd.level.name for rdd in (child(source, order_sensitive=True), shuffled, child(sampled, shuffled=True))]
    assert levels == ["DETERMINATE", "UNORDERED", "INDETERMINATE"]


def test_a_barrier_reaches_down_narrow_dependencies_only():
    source = m.RDDNode(0, "source", 1, barrier=True)
    assert [child(source, shuffled).in_barrier_stage for shuffled in (False, True)] == [True, False]


def test_a_message_with_a_deep_lineage_can_be_built_compared_and_shown():
    rdd = m.RDDNode(0, "source", 1)
    for _ in range(5000):
        rdd = child(rdd)
    first, second = (m.JobSubmitted(job_id=0, properties=m.JobProperties(), rdd=rdd, partitions=(0,)) for _ in "ab")
    assert first == second
    assert len(repr(first)) < 500
