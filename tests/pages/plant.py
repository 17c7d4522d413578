"""A gateway with a machine in each state that its page must tell apart."""

from contextlib import contextmanager

import numpy as np
from browsing import MARKUP
from gateway.support import CRACKED, HEADER, HEALTHY, held_open, machine, serving
from gateway_rig import until
from machines import run_of
from pages.cases import twelve_channels

from edgerotor.recording import Header
from edgerotor_gateway.config import Config, StoreConfig, WebConfig
from edgerotor_gateway.results import timestamp

STILL = HEALTHY[:, ::-1] * 0.001


@contextmanager
def busy_plant(folder, token=None):
    web, patient = WebConfig(port=0), {"no_data_after_s": 3600, "capture_after_s": 0}
    if token:
        web.token_file = str(folder / "token")
        (folder / "token").write_text(token)
    many = twelve_channels()
    header = many.header._replace(channels=(*many.channels[:11], MARKUP))
    feeds = {
        "blower": ([HEALTHY] * 3, Header.plain(20_000, 3)),
        "mill": ([], HEADER),
        "gearbox": ([many.samples[:, :10_240]] * 3, header),
        "fan": ([HEALTHY] * 9 + [CRACKED], HEADER),
        "turbine": ([CRACKED] * 3 + [STILL], HEADER),
        "pump": ([HEALTHY] * 3 + [CRACKED] * 3, HEADER),
    }
    machines = [
        machine(name, patient, **({"model": None} if name == "gearbox" else {})) for name in feeds
    ]
    sources = {name: held_open(*each, header=header) for name, (each, header) in feeds.items()}
    store = StoreConfig(str(folder / "store"), commit_every_s=0.05)
    with serving(Config(machines, store=store, web=web), sources=sources) as service:
        read = service.recorder.store.trends.recent_trend
        until(lambda: all(len(read(name, 99)) == len(each) for name, (each, _) in feeds.items()))
        until(lambda: list(folder.glob("store/captures/*-pump.wav")))
        yield service


@contextmanager
def after_a_stop(folder):
    run = run_of(lambda time: np.interp(time, [0, 4, 34], [3000, 3000, 0]), 44, crack_um=20)
    store = StoreConfig(str(folder / "store"), commit_every_s=0.05)
    fan = machine("fan", {"no_data_after_s": 3600}, model=None)
    sources = {"fan": held_open(run.samples, header=run.header)}
    with serving(Config([fan], store=store, web=WebConfig(port=0)), sources=sources) as service:
        until(lambda: service.recorder.store.trends.latest_run("fan"))
        yield service


def result(time, peak, unit="um", names=("x",)):
    """As the history keeps it. 1X leads by as many degrees as it is high."""
    channel = {"unit": unit, "rms": peak, "amplitudes": [peak, 1, 1], "phases_deg": [peak, 0, 0]}
    channel["displacement_pp_um"] = 2 * peak if unit == "um" else None
    channels = [channel | {"name": name} for name in names]
    return {"time": timestamp(time.timestamp()), "state": "healthy", "channels": channels}


def alarm(time, condition, label="", raised=True):
    event = {"condition": condition, "label": label, "raised": raised, "reasons": ["(x1.4e+02)"]}
    return event | {"time": timestamp(time.timestamp())}
