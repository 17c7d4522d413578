"""A simulated machine that develops a crack, with no hardware and no broker."""

from edgerotor.examples import CRACKED, HEALTHY
from edgerotor_gateway.config import Config, MachineConfig, Replay, StoreConfig, WebConfig

HEALTHY_PLAYS = 8  # of 2 s each


def demo_config(folder: str, port: int | None, speed: float = 1.0) -> Config:
    source = Replay([str(HEALTHY)] * HEALTHY_PLAYS + [str(CRACKED)], speed, repeat_last=True)
    return Config(
        [MachineConfig("simulated-rotor", source, model="three-span")],
        name="demo",
        store=StoreConfig(folder, quota_mb=50, commit_every_s=1),
        web=WebConfig() if port is None else WebConfig(port=port),
    )
