"""Sixteen simulated machines of 3 x 20 kHz, with every detector and every output on.

First in real time, while the broker goes away and all of the rotors crack at once; then through
kills at random moments. Prints JSON, and exits with 1 if a count under "failures" is not 0.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import numpy as np
from gateway_kills import snapshot
from gateway_rig import (
    MONITOR,
    Broker,
    Json,
    Receiver,
    by_topic,
    free_port,
    memory_mb,
    processor,
    running,
    until,
)
from pymodbus.client import ModbusTcpClient

import edgerotor
from edgerotor.io.wav import write_wav
from edgerotor_gateway.outputs.registers import BLOCK, STATUSES
from edgerotor_training.simulator import load_rotor, simulate_run

CRACK = "crack-220mm"
FILE_S = 20  # each recording is played again and again, with a gap between
CAPTURE_S = 24  # by default: 10 s, the four segments that raise the alarm, and 6 s
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
HEAD = """
store = {{ folder = "store", quota_mb = 8000 }}
web = {{ port = {web_port} }}
mqtt = {{ host = "127.0.0.1", port = {broker_port} }}
webhook = {{ url = "{url}" }}
modbus = {{ port = {modbus_port}, blocks = {{ {blocks} }} }}
"""
MACHINE = """
[[machine]]
name = "{name}"
model = "three-span"
baseline_file = "baseline"
machine_file = "machine.toml"
rotor_file = "three-span"
source = {{ type = "replay", files = {files}, speed = {speed}, repeat_last = true }}
alarms = {{ {alarms} }}
"""


class Plant:
    def __init__(self, folder: Path, machines: int, broker: Broker, receiver: Receiver) -> None:
        self.folder, self.broker, self.receiver = folder, broker, receiver
        self.names = [f"rotor-{number}" for number in range(machines)]
        self.web_port, self.modbus_port = free_port(), free_port()
        self.command = [*MONITOR, str(folder / "gateway.toml")]
        self.failures: Counter[str] = Counter()
        for label in ("healthy", CRACK):
            recording = simulate_run(load_rotor("three-span"), label, 1, seconds=FILE_S).recording
            write_wav(folder / f"{label}.wav", recording)
            write_wav(
                folder / f"brief-{label}.wav",
                recording.with_samples(recording.samples[:, :160_000]),
            )
        edgerotor.learn_baseline(folder / "healthy.wav").save(folder / "baseline")
        (folder / "machine.toml").write_text(
            "limits.displacement_pp_um = {warning = 500, fault = 900}"
        )

    def configure(self, labels: Sequence[str], speed: float = 1, alarms: str = "") -> None:
        head = HEAD.format(
            **vars(self),
            broker_port=self.broker.port,
            url=self.receiver.url,
            blocks=", ".join(f"{name} = {block}" for block, name in enumerate(self.names)),
        )
        files = json.dumps([f"{label}.wav" for label in labels])
        tables = (
            MACHINE.format(name=n, files=files, speed=speed, alarms=alarms) for n in self.names
        )
        (self.folder / "gateway.toml").write_text(head + "".join(tables))

    def fetch(self, path: str) -> bytes | None:
        try:
            with urlopen(f"http://127.0.0.1:{self.web_port}{path}") as response:
                return bytes(response.read())
        except OSError:
            return None

    def status(self) -> Json:
        return dict(json.loads(until(lambda: self.fetch("/api/status"))))

    def await_commit(self, last_id: int) -> None:
        until(lambda: self.status()["store"]["committed_id"] > last_id)

    def captures(self) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self.folder.glob("store/captures/*.wav")}


def in_real_time(plant: Plant, seconds: int) -> Json:
    """A PLC reads each machine every second, and Prometheus comes every 15."""
    plays = math.ceil(seconds / 2 / FILE_S)
    crack_s, memory, used = plays * FILE_S, [], []
    plant.configure(["healthy"] * plays + [CRACK])
    with running(plant.command, **QUIET) as gateway:
        plant.status()
        began_s, used_s = time.monotonic(), _processor_s(gateway.pid)
        with ModbusTcpClient("127.0.0.1", port=plant.modbus_port) as plc:
            for second in range(seconds):
                if second in (crack_s - 10, crack_s + 15):
                    (plant.broker.stop if second < crack_s else plant.broker.start)()
                if second % 15 == 0:
                    plant.failures["scrapes"] += not plant.fetch("/metrics")
                blocks = range(0, BLOCK * len(plant.names), BLOCK)
                seen = [
                    STATUSES[plc.read_input_registers(b, count=80).registers[0]] for b in blocks
                ]
                plant.failures["not_fine_before"] += 10 < second < crack_s - 2 and {*seen} != {
                    "fine"
                }
                memory.append(memory_mb(gateway.pid))
                used.append(_processor_s(gateway.pid))
                time.sleep(max(0, began_s + second + 1 - time.monotonic()))
        share = (_processor_s(gateway.pid) - used_s) / (time.monotonic() - began_s)
        peak_mb, machines = memory_mb(gateway.pid, "VmHWM"), plant.status()["machines"].values()
        gateway.terminate()
        plant.failures["unclean_exits"] += gateway.wait() != 0
    plant.failures["faults_not_on_modbus"] += len(seen) - seen.count("fault")
    plant.failures["samples_lost"] += sum(sum(m["samples"]["lost"].values()) for m in machines)
    alarms = [e for e in snapshot(plant.folder)[0].values() if e["kind"] == "alarm" and e["raised"]]
    plant.failures["cracks_missed"] += len(plant.names) - sum(a["label"] == CRACK for a in alarms)
    for alarm in alarms:
        path = plant.folder / f"store/captures/{alarm['id']:010d}-{alarm['machine']}.wav"
        whole = path.exists() and edgerotor.read(path).samples.shape[1] >= CAPTURE_S * 20_000
        plant.failures["captures_missing_or_short"] += not whole
    eighths = [slice(seconds * n // 8, seconds * (n + 1) // 8) for n in range(8)]
    each_second = np.diff([used_s, *used])
    return {
        "seconds": seconds,
        "share_of_a_core": round(share, 4),
        "share_by_eighth": [round(each_second[part].mean(), 3) for part in eighths],
        "memory_mb": {"peak": peak_mb, "by_eighth": [round(median(memory[p])) for p in eighths]},
        "alarms_at_once": len(alarms),
    }


def through_kills(plant: Plant, kills: int, dice: random.Random) -> None:
    """At eight times real time, so that alarms come and go in each short life."""
    quick = "raise_after = 3, clear_after = 3, capture_before_s = 0, capture_after_s = 0"
    events, captures = snapshot(plant.folder)[0], plant.captures()
    for number in range(kills):
        labels = ["brief-healthy", f"brief-{CRACK}"]
        plant.configure(labels[:: dice.choice([1, -1])] * 50, 8, quick)
        with running(plant.command, **QUIET):
            if number % 5:  # the others die while they start
                plant.await_commit(max(events))
            time.sleep(dice.uniform(0, 1.5))
        known = events | {event["id"]: event for event in plant.broker.events()}
        (events, _, whole), before, captures = snapshot(plant.folder), captures, plant.captures()
        plant.failures["damaged_stores"] += not whole
        plant.failures["events_lost"] += sum(events.get(n) != body for n, body in known.items())
        plant.failures["captures_lost"] += sum(
            captures.get(n, 0) < size for n, size in before.items()
        )


def afterwards(plant: Plant) -> Json:
    """One more life, in which all that was ever committed has to arrive."""
    events = snapshot(plant.folder)[0]
    alarms = [event for event in events.values() if event["kind"] == "alarm"]
    plant.configure(["healthy"])
    with running(plant.command, **QUIET):
        until(lambda: not plant.status()["store"]["unsent"])
        until(lambda: max(events) in {event["id"] for event in plant.broker.events()})
        time.sleep(1)  # for the subscriber to catch up
    published = [event for event in plant.broker.events() if event["id"] in events]
    posted = [
        events[n] for n in dict.fromkeys(b["id"] for b in plant.receiver.accepted) if n in events
    ]
    plant.failures["mqtt_incomplete_or_out_of_order"] += by_topic(published) != by_topic(
        events.values()
    )
    plant.failures["webhook_incomplete_or_out_of_order"] += by_topic(posted) != by_topic(alarms)
    files = [*plant.folder.glob("store/captures/*.wav")]
    files = [path for path in files if int(path.name[:10]) in events]
    plant.failures["captures_cut_off"] += sum(bool(edgerotor.read(path).notes) for path in files)
    return {
        "committed": Counter(event["kind"] for event in events.values()),
        "captures": len(files),
        "alarms_killed_before_their_capture": sum(each["raised"] for each in alarms) - len(files),
    }


def _processor_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=240, help="in real time; 80 or more")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.seconds < 4 * FILE_S:
        parser.error(f"expected --seconds of {4 * FILE_S} or more")
    with (
        tempfile.TemporaryDirectory() as name,
        Broker(Path(name)) as broker,
        Receiver() as receiver,
    ):
        plant = Plant(Path(name), args.machines, broker, receiver)
        outcome = {"simulated": True, "processor": processor(), "machines": args.machines}
        outcome |= in_real_time(plant, args.seconds)
        through_kills(plant, args.kills, random.Random(args.seed))
        outcome |= {"kills": args.kills, **afterwards(plant), "failures": plant.failures}
    print(json.dumps(outcome))
    return int(any(plant.failures.values()))


if __name__ == "__main__":
    sys.exit(main())
