"""Examples per CPU second on one core: in `sparksim fuzz`, and in a hypothesis test of one's own."""

import time
from collections.abc import Callable

from hypothesis import HealthCheck, given, settings

from sparksim.scenario import Scenario, load_scenario
from sparksim.testing import check, fuzz, scenarios

EXAMPLES = 1000


@settings(
    max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(scenarios())
def own_test(scenario: Scenario) -> None:
    check(scenario)


def measure(label: str, search: Callable[[], int]) -> None:
    start = time.process_time()
    examples = search()
    print(f"{label:36}{examples / (time.process_time() - start):6.0f} examples/s")


if __name__ == "__main__":
    fuzz(examples=10)  # builds the messages' validators
    measure("fuzz, generated scenarios", lambda: fuzz(examples=EXAMPLES).examples)
    measure("fuzz rides", lambda: fuzz(load_scenario("rides"), examples=EXAMPLES).examples)
    measure("@given(scenarios()) with check", lambda: own_test() or EXAMPLES)
