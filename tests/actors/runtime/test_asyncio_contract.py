"""What the virtual loop needs of asyncio's underscored names. Run these on each new version of Python."""

import asyncio
from contextlib import suppress

import pytest

from sparksim import run_driver


async def broken():
    raise KeyError("boom")


async def awaits(task):
    await task


async def gathers(task):
    await asyncio.gather(task, return_exceptions=True)


async def asks_for_the_result(task):
    await asyncio.wait([task])
    task.result()


async def asks_for_the_exception(task):
    await asyncio.wait([task])
    task.exception()


async def only_waits(task):
    await asyncio.wait([task])


async def only_prints(task):
    await asyncio.wait([task])
    repr(task)


def run_beside_a_broken_task(look, delay):
    async def main(sc):
        task = asyncio.create_task(broken())
        if delay:
            await asyncio.sleep(delay)
        with suppress(KeyError):
            await look(task)
        return task.done()

    return run_driver(main).value


before_and_after_it_fails = pytest.mark.parametrize("delay", [0, 1])


@before_and_after_it_fails
@pytest.mark.parametrize("look", [awaits, gathers, asks_for_the_result, asks_for_the_exception])
def test_an_error_that_the_program_has_seen_is_not_raised_again(look, delay):
    assert run_beside_a_broken_task(look, delay)


@before_and_after_it_fails
@pytest.mark.parametrize("look", [only_waits, only_prints])
def test_an_error_that_it_has_not_seen_ends_the_run(look, delay):
    with pytest.raises(KeyError, match="boom"):
        run_beside_a_broken_task(look, delay)


async def whereabouts(_=None):
    return asyncio.get_running_loop(), asyncio.current_task()


def test_no_loop_is_left_running():
    run_driver(whereabouts)
    with pytest.raises(RuntimeError, match="no running event loop"):
        asyncio.get_running_loop()


def test_a_hosts_loop_and_task_step_aside_and_come_back_even_after_an_error():
    async def host():
        loop, task = await whereabouts()
        inner_loop, inner_task = run_driver(whereabouts).value
        assert inner_loop is not loop
        assert inner_task.get_loop() is inner_loop
        with pytest.raises(KeyError, match="boom"):
            run_driver(lambda _: broken())
        assert await whereabouts() == (loop, task)

    asyncio.run(host())
