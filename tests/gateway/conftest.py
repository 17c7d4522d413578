import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))  # for gateway_rig and the checks


@pytest.fixture
def broker(tmp_path):
    from gateway_rig import MOSQUITTO, Broker

    if not MOSQUITTO:
        pytest.skip("mosquitto is absent")
    with Broker(tmp_path) as running:
        yield running
