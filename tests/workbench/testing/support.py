from pathlib import Path

import hypothesis

HERE = Path(__file__).parent


def examples(count):
    """Settings for a test that gives the same examples each time, and stores nothing."""
    return hypothesis.settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )


def sample(strategy, count):
    drawn = []
    examples(count)(hypothesis.given(strategy)(lambda example: drawn.append(example)))()
    return drawn
