"""Driver programs, and asyncio in virtual time."""

import asyncio
import threading

import pytest

import sparksim
from sparksim import JobError, Simulation, SimulationError, run_driver
from sparksim.simulation.driver import polling


def job(sc, seconds, partitions=1):
    return sc.parallelize(range(partitions), partitions).cost(seconds).count()


def ends(result):
    return [(job.status, job.finished) for job in result.jobs]


def test_sleep_and_gather_are_virtual():
    async def main(sc):
        await asyncio.sleep(86_400)
        counts = await asyncio.gather(job(sc, 5), job(sc, 3, 2))
        return counts, sc.now, asyncio.get_running_loop().time()

    value, result = run_driver(main)
    assert value == ([1, 2], 86_405, 86_405)
    assert ends(result) == [("succeeded", 86_405), ("succeeded", 86_403)]


def test_a_timeout_cancels_the_spark_job_and_frees_its_cores():
    async def main(sc):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(job(sc, 100, 4), 2)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(3):
                await job(sc, 100, 4)
        await job(sc, 1, 4)

    result = run_driver(main).result
    assert ends(result) == [("cancelled", 2), ("cancelled", 5), ("succeeded", 6)]
    assert result.outcomes() == {"TaskKilled": 8, "Success": 4}


def test_a_job_that_ends_just_as_its_timeout_does_has_made_it():
    assert run_driver(lambda sc: asyncio.wait_for(job(sc, 2), 2)).value == 1


def test_a_task_group_cancels_its_jobs_in_the_order_in_which_they_began():
    cancelled = []

    async def main(sc):
        sc.simulation.subscribe(lambda event: cancelled.append(event.job_id), sparksim.messages.SparkListenerJobEnd)
        async with asyncio.TaskGroup() as group:
            for _ in range(4):
                group.create_task(job(sc, 100))
            await asyncio.sleep(1)
            raise KeyError

    with pytest.raises(ExceptionGroup):
        run_driver(main)
    assert cancelled == [0, 1, 2, 3]


def test_a_job_group_holds_for_one_task_only():
    async def grouped(sc):
        sc.setJobGroup("nightly", "report")
        await job(sc, 10)

    async def main(sc):
        tasks = [asyncio.create_task(grouped(sc)), asyncio.create_task(job(sc, 10))]
        await asyncio.sleep(1)
        sc.cancelJobGroup("nightly")
        return await asyncio.gather(*tasks, return_exceptions=True)

    (error, count), result = run_driver(main)
    assert (error.status, count) == ("cancelled", 1)
    assert [(job.name, job.finished) for job in result.jobs] == [("report", 1), ("count", 10)]


def test_a_cancellation_does_not_reach_a_job_that_came_after_it():
    async def main(sc):
        sc.cancelAllJobs()
        return await job(sc, 1)

    assert run_driver(main).value == 1


def test_a_program_that_awaits_a_stuck_job_is_told_why():
    scenario = {"cluster": {"executors": 1}, "faults": [{"kill_executor": 1, "at": 2}]}
    with pytest.raises(JobError, match="job 0 is stuck: no executor is left") as raised:
        run_driver(lambda sc: job(sc, 10), scenario)
    assert raised.value.status == "stuck"


def test_a_program_can_carry_on_after_a_stuck_job():
    async def main(sc):
        with pytest.raises(JobError):
            await job(sc, 10)
        return "gave up"

    value, result = run_driver(main, {"cluster": {"executors": 0}})
    assert (value, ends(result)) == ("gave up", [("stuck", None)])


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(polling, "MAX_IDLE_WAKES", 2000)
    monkeypatch.setattr(polling, "MAX_WAKES_IN_AN_INSTANT", 5000)


def polls(every):
    async def main(sc):
        task = asyncio.create_task(job(sc, 10_000))
        while not task.done():
            await asyncio.sleep(every)
        return task.result()

    return main


@pytest.mark.usefixtures("impatient")
class TestPolling:
    def test_a_stuck_job_ends_with_the_reason(self):
        with pytest.raises(JobError, match="job 0 is stuck: no executor ever registered"):
            run_driver(polls(1), {"cluster": {"executors": 0}})

    def test_the_handle_of_a_stuck_job_ends_with_the_reason(self):
        async def main(sc):
            handle = sc.simulation.submit("a")
            while not handle.done():
                await asyncio.sleep(1)

        with pytest.raises(SimulationError, match="goes on while job 0 is stuck: no executor ever registered"):
            run_driver(main, {"cluster": {"executors": 0}, "rdds": {"a": {"partitions": 1}}})

    def test_without_sleeping_is_refused(self):
        with pytest.raises(SimulationError, match="keeps the clock at 0s"):
            run_driver(polls(0))

    def test_a_slow_job_whose_executor_comes_late_goes_on(self):
        scenario = {"cluster": {"executors": [{"count": 1, "joins": 10_000}]}}
        assert ends(run_driver(polls(1), scenario).result) == [("succeeded", 20_000)]

    def test_with_no_job_goes_on(self):
        async def main(sc):
            for delay in [0] * 10_000 + [1] * 10_000:
                await asyncio.sleep(delay)
            return sc.now

        assert run_driver(main).value == 10_000


def test_an_action_that_is_returned_without_being_awaited_is_refused():
    async def main(sc):
        return job(sc, 1)

    with pytest.raises(TypeError, match=r"returned RDD\.count.*put `await` first"):
        run_driver(main)


def test_a_program_that_waits_for_nothing_is_told_where():
    cleaned = []

    async def main(sc):
        try:
            await asyncio.Event().wait()
        finally:
            cleaned.append(True)

    line = main.__code__.co_firstlineno + 2
    with pytest.raises(SimulationError, match=rf"test_programs\.py:{line} for something that can never happen"):
        run_driver(main)
    assert cleaned


def test_the_end_of_a_program_cancels_what_it_left_running():
    async def monitor():
        while True:
            await asyncio.sleep(1)

    async def main(sc):
        left = [asyncio.create_task(monitor()), asyncio.create_task(job(sc, 100))]
        await job(sc, 3)
        return left

    left, result = run_driver(main)
    assert all(task.cancelled() for task in left)
    assert sorted(ends(result)) == [("cancelled", 3), ("succeeded", 3)]


def test_an_error_in_a_task_that_nobody_awaits_is_not_lost():
    async def broken():
        raise KeyError("unseen")

    async def main(sc):
        asyncio.ensure_future(broken())  # noqa: RUF006
        await job(sc, 1)

    with pytest.raises(KeyError, match="unseen"):
        run_driver(main)


def test_programs_share_an_application_with_a_scenarios_jobs():
    with Simulation("rides") as simulation:
        quick, slow = simulation.start(lambda sc: job(sc, 1)), simulation.start(lambda sc: job(sc, 30))
        simulation.advance_to(10)
        assert (quick.result(), slow.done(), simulation.job("collect").status) == (1, False, "succeeded")
    assert slow.cancelled()


def test_a_program_waits_for_its_executors_as_spark_does():
    async def main(sc):
        return sc.now, sc.defaultParallelism

    cluster = {"master": "yarn", "executors": [{"count": 2, "cores": 4, "joins": 5}]}
    assert run_driver(main, {"cluster": cluster}).value == (5, 8)


def test_it_runs_inside_another_loop_and_leaves_that_as_it_was():
    async def notebook():
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert sparksim.run("rides").makespan == 3
        assert run_driver(lambda sc: asyncio.wait_for(job(sc, 1000), 2000)).value == 1
        await asyncio.sleep(0)
        return asyncio.get_running_loop() is loop and asyncio.current_task() is task

    assert asyncio.run(notebook())


def test_a_program_can_run_a_simulation_of_its_own():
    async def main(sc):
        await asyncio.sleep(sparksim.run("rides").makespan)
        return sc.now

    assert run_driver(main).value == 3


def test_to_thread_takes_no_time_and_starts_no_thread():
    async def main(sc):
        return await asyncio.to_thread(threading.current_thread), sc.now

    assert run_driver(main).value == (threading.current_thread(), 0)


def test_what_needs_the_real_world_is_refused():
    with pytest.raises(NotImplementedError, match="virtual time has no sockets"):
        run_driver(lambda sc: asyncio.create_subprocess_exec("true"))


def test_an_async_generator_that_is_dropped_is_closed():
    closed = []

    async def counts(sc):
        try:
            while True:
                yield await job(sc, 1)
        finally:
            closed.append(await asyncio.sleep(1, sc.now))

    async def main(sc):
        async for _ in counts(sc):
            break
        await asyncio.sleep(5)

    run_driver(main)
    assert closed == [1]


async def no_context():
    pass


@pytest.mark.parametrize("program", [lambda: no_context(), lambda: no_context, lambda: lambda sc: 3, lambda: "rides"])
def test_what_is_not_a_program_is_refused(program):
    with pytest.raises(TypeError, match="a driver program is"):
        run_driver(program())
