"""The order of a round's offers (OFF-2), which a large round works out only as far as it looks."""

from collections import Counter
from random import Random

import pytest

import sparksim
from benchmarks import shapes
from sparksim import messages as m
from sparksim.actors import ActorClasses, OfferRounds
from sparksim.actors.tasks import shuffling
from sparksim.actors.tasks.shuffling import shuffled
from sparksim.policies import PlacementPolicy
from sparksim.simulation import Simulation
from tests.actors.varied import varied_scenario

LARGE = shapes.FEATURES["locality"](shapes.batches(20)) | {"cluster": {"executors": 300, "cores": 1}}


class InFull(OfferRounds):
    def shuffle_offers(self, offers):
        return list(super().shuffle_offers(offers))


def launches(scenario, *watched, **options):
    events = []
    with Simulation(scenario, **options) as simulation:
        simulation.env.bus.subscribe(events.append, m.TaskLaunched, *watched)
        simulation.env.dispatcher.run(100 * m.SECOND)
    tasks = (event.task for event in events if isinstance(event, m.TaskLaunched))
    return [(task.launch_time, task.stage_id, task.index, task.executor_id, task.locality) for task in tasks]


def test_up_to_256_offers_get_the_order_of_pythons_own_shuffle():
    for size in (*range(70), 255, 256):
        expected = list(range(size))
        Random(size).shuffle(expected)
        assert shuffled(range(size), Random(size)) == expected


@pytest.mark.parametrize("size", [257, 288, 289, 290, 1000])
def test_a_large_order_has_each_offer_once_however_it_is_read(size):
    order = list(shuffled(range(size), Random(size)))
    assert sorted(order) == list(range(size))
    again = shuffled(range(size), Random(size))
    assert [again.position_of(item) for item in order] == list(range(size))
    assert [again[position] for position in range(size)] == order
    assert (again[::-1], again[-1]) == (order[::-1], order[-1])


def test_a_large_order_favours_no_offer_and_no_pair():
    size, draws = 300, 15_000
    random = Random(0)
    orders = [shuffled(range(size), random) for _ in range(draws)]
    for values, kinds in [
        ([order[0] for order in orders], size),
        ([(order[1] - order[0]) % size for order in orders], size - 1),
        ([(order.position_of(1) - order.position_of(0)) % size for order in orders], size - 1),
    ]:
        counts, mean = Counter(values), draws / kinds
        assert len(counts) == kinds
        # For a fair order, this chi-squared has a mean of about 299 and a standard deviation of 24.
        assert sum((count - mean) ** 2 / mean for count in counts.values()) < 400


def test_looking_further_into_a_large_round_changes_nothing():
    plain = launches(LARGE)
    assert len(plain) == 40
    assert launches(LARGE, m.OfferDeclined) == plain
    assert launches(LARGE, placement=PlacementPolicy()) == plain
    assert launches(LARGE, classes=ActorClasses(offer_rounds=InFull)) == plain


def test_nor_does_it_in_varied_scenarios(monkeypatch):
    monkeypatch.setattr(shuffling, "MOST_SHUFFLED_AT_ONCE", 1)
    features = shapes.FEATURES["locality"], shapes.FEATURES["failures"], shapes.FEATURES["gpus"]
    stragglers = [feature(features[0](shapes.stragglers(12))) for feature in features]
    for scenario in (*map(varied_scenario, range(60)), *stragglers):
        assert launches(scenario) == launches(scenario, m.OfferDeclined, classes=ActorClasses(offer_rounds=InFull))


def test_a_fork_goes_on_from_a_large_round():
    with Simulation(LARGE) as simulation:
        simulation.env.dispatcher.run(550 * m.MILLISECOND)
        with simulation.fork() as fork:
            assert fork.run() == simulation.run() == sparksim.run(LARGE)


def test_offer_order_pins_the_front_of_a_large_round():
    scenario = shapes.batches(1) | {"cluster": {"executors": 300}, "offer_order": {0: ["299", "7"]}}
    assert [executor_id for *_, executor_id, _ in launches(scenario)] == ["299", "7"]


def test_a_subclass_may_leave_out_all_offers_but_one():
    class LastOnly(OfferRounds):
        def shuffle_offers(self, offers):
            return offers[-1:]

    scenario = {"cluster": {"executors": 3, "cores": 2}, "rdds": {"a": {"partitions": 2}}, "jobs": [{"rdd": "a"}]}
    placed = launches(scenario, classes=ActorClasses(offer_rounds=LastOnly))
    assert [executor_id for *_, executor_id, _ in placed] == ["3", "3"]
