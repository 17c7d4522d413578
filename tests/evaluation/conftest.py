import pytest
import torch
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def _one_thread():
    """Threads that spin while they wait make small trainings crawl on a loaded machine."""
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
