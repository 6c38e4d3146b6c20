"""The shortcut must launch what the whole round would. A subclass of OfferRounds always gets the whole round."""

from random import Random

import pytest

from sparksim import Simulation
from sparksim import messages as m
from sparksim.actors import ActorClasses, OfferRounds
from sparksim.scenario import build_scenario


class Whole(OfferRounds):
    pass


def busy_scenario(seed):
    """More tasks than slots, in jobs that compete, with every feature that the shortcut has to notice."""
    random = Random(seed)
    pick, hosts = random.choice, [f"host-{number}" for number in range(1, 6)]
    rdds = {}
    for name in "abc":
        size = random.randint(5, 30)
        places = [[*hosts, "nowhere"], hosts[:1], ["executor_host-1_1", *hosts], ["nowhere"]]
        rdds[name] = {"partitions": size, "time": {"lognormal": {"median": "1s", "sigma": 0.8}}}
        if random.random() < 0.6:
            among, counts = pick(places), pick([[1], [1, 2], [0, 1]])
            rdds[name]["locations"] = [random.choices(among, k=pick(counts)) for _ in range(size)]
    rdds["gang"] = {"partitions": 3, "barrier": True}
    names = ["gang"] * (random.random() < 0.2) + list("abc")
    newcomers = [{"cores": pick([1, 1, 2]), "joins": 1, "warmup": random.uniform(1, 5)} for _ in range(4)]
    return build_scenario(
        {
            "seed": seed,
            "conf": {
                "spark.scheduler.mode": pick(["FIFO", "FAIR"]),
                "spark.locality.wait": pick(["0s", "300ms", "1s", "3s"]),
                "spark.speculation": pick([True, False]),
                "spark.speculation.quantile": 0.2,
                "spark.speculation.multiplier": 1.2,
            },
            "cluster": {
                "executors": [{"count": 4, "cores": pick([1, 2, 3])}, *newcomers],
                "racks": {"rack": hosts[2:]},
            },
            "rdds": rdds,
            "jobs": [{"rdd": name, "pool": pick("pq"), "at": pick([0, 0.5, 3])} for name in names],
            "faults": [
                {"fail_task": "all", "chance": 0.08},
                {"delay": pick(["backend", "results"]), "at": pick([0.2, 2.6]), "by": 0.7},
                *([{"kill_executor": "2", "at": 2.5}] * pick([0, 1])),
            ],
        }
    )


def events_of(scenario, **options):
    events = []
    with Simulation(scenario, **options) as simulation:
        simulation.env.bus.subscribe(lambda event: events.append(repr(event)))
        simulation.env.dispatcher.run(200 * m.SECOND)
    return events


# In the later two, another task set changes between refills, and a locality wait runs out at one.
@pytest.mark.parametrize("seed", [*range(60), 240, 746])
def test_the_shortcut_changes_no_event(seed):
    scenario = busy_scenario(seed)
    assert events_of(scenario) == events_of(scenario, classes=ActorClasses(offer_rounds=Whole))


def test_an_aborted_task_set_takes_no_slot_again():
    # Partition 3 fails for good at 2.5 s, and partition 4 takes its slot before that is known (BE-5).
    rdds = {"a": {"partitions": 10, "time": ["1s", "3s", "0.5s", "1s", *["2s"] * 6]}}
    faults = [{"fail_task": "a", "partition": 3}]
    scenario = {"conf": {"spark.task.maxFailures": 1}, "cluster": {"cores": 2}, "rdds": rdds, "jobs": [{"rdd": "a"}]}
    result = Simulation(scenario | {"faults": faults}).run()
    assert [task.partition for task in result.tasks] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("mode", ["FIFO", "FAIR"])
def test_most_tasks_of_a_long_stage_need_no_whole_round(mode, monkeypatch):
    rounds, run = [], OfferRounds.run
    monkeypatch.setattr(OfferRounds, "run", lambda *arguments: rounds.append(None) or run(*arguments))
    rdds = {"a": {"partitions": 1000, "time": {"uniform": {"min": 1, "max": 2}}}}
    conf = {"spark.scheduler.mode": mode}
    Simulation({"conf": conf, "cluster": {"cores": 40}, "rdds": rdds, "jobs": [{"rdd": "a"}]}).run()
    # In about 40 s: each periodic round and the round after it, and one for each of the last 40 tasks.
    assert 40 < len(rounds) < 130
