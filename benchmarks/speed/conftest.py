import os

import pytest

from edgerotor import _core

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def cores():
    """Pins the benchmarks, and the processes that they start, to one core. Returns all cores."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(every)})
    return every


@pytest.fixture
def timed(benchmark):
    """Times a call, filed under the work, the input and who does it."""

    def run(work, case, who, call, rounds=None, **facts):
        benchmark.group = f"{work}: {case}"
        benchmark.extra_info.update(work=work, case=case, who=who, **facts)
        if rounds:
            return benchmark.pedantic(call, rounds=rounds, warmup_rounds=rounds > 1)
        call()
        return benchmark(call)

    return run


@pytest.fixture(params=_core.variants())
def variant(request):
    _core.use_variant(request.param)
    yield request.param
    _core.use_variant(_core.variants()[0])
