"""Runs the gateway in real time on the emulated node's serial link. Prints losses and latency.

Latency runs from the read that completes a segment to its result.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from gateway_rig import MONITOR, Broker, Json, emulated_node, memory_mb, processor, running, tally

from edgerotor_training.simulator import load_rotor, simulate_run

SEGMENT_S = 2
TABLE_S = 120  # 14.4 MB, of the 16 that the board has
CONFIG = """
store = {{ folder = "store" }}
mqtt = {{ host = "127.0.0.1", port = {port} }}
web = {{ port = 0 }}
[[machine]]
name = "rotor"
model = "three-span"
source = {{ type = "serial", device = "{device}" }}
"""


def listen(seconds: float, folder: Path, broker: Broker) -> Json:
    run = simulate_run(load_rotor("three-span"), "healthy", 1, seconds=TABLE_S)
    command = [*MONITOR, str(folder / "gateway.toml"), "--json"]
    with emulated_node(folder, run.recording) as device, (folder / "log").open("w") as log:
        (folder / "gateway.toml").write_text(CONFIG.format(port=broker.port, device=device))
        with running(command, stdout=subprocess.PIPE, stderr=log) as gateway:
            lines = islice(gateway.stdout or [], max(1, round(seconds / SEGMENT_S)))
            results = [json.loads(line) for line in lines]
            peak_mb = memory_mb(gateway.pid, "VmHWM")
            gateway.terminate()
            gateway.communicate()
    judged, lost = tally((folder / "log").read_text())
    latencies_ms = np.percentile([result["latency_ms"] for result in results], [50, 99, 100])
    return {
        "emulated": True,
        "processor": processor(),
        "signal_s": sum(result["seconds"] for result in results),
        # Stopping leaves a "fragment": the start of a segment, too short to judge.
        "samples": {"judged": judged, "lost": lost},
        "verdicts": Counter(result["verdict"] for result in results),
        "latency_ms": dict(zip(("p50", "p99", "max"), latencies_ms.round(2), strict=True)),
        "peak_memory_mb": peak_mb,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        print(json.dumps(listen(args.seconds, Path(folder), broker)))


if __name__ == "__main__":
    main()
