import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgerotor_gateway.alarms import Alarms, Evidence
from edgerotor_gateway.config import AlarmConfig

SEGMENTS = {
    "h": Evidence("healthy"),
    "c": Evidence("crack"),
    "m": Evidence("misalignment"),
    "?": Evidence("unknown"),
    "!": Evidence("invalid", problems=("flat",)),
    "s": Evidence("invalid", problems=("ski-slope", "stopped")),
    "~": Evidence("invalid", problems=("changing-speed",)),
    "-": Evidence(None),
    "n": Evidence(None, "normal"),
    "d": Evidence(None, "changed"),
}


def after(story):
    """A letter is a segment, and a space is a time with no data."""
    alarms = Alarms(AlarmConfig(raise_after=3, clear_after=4, unknown_after=6))
    for letter in story:
        alarms.starve() if letter == " " else alarms.observe(SEGMENTS[letter])
    return alarms.state, sorted(map(str, alarms.active))


@pytest.mark.parametrize(
    ("story", "state", "standing"),
    [
        ("", "no_data", []),
        ("h", "healthy", []),
        ("c", "unknown", []),
        ("hcchcc", "healthy", []),
        ("hccc", "fault", ["crack"]),
        ("cc c", "unknown", []),
        ("ccchhh", "fault", ["crack"]),
        ("ccchhhh", "healthy", []),
        ("ccchhh?hhh", "fault", ["crack"]),
        ("cccmmmmm", "fault", ["crack", "misalignment"]),
        ("cccsssss", "stopped", ["crack"]),
        ("ccc-----", "fault", ["crack"]),
        ("ccc!!!!!", "sensor_fault", ["crack", "sensor_fault"]),
        ("ccc ", "no_data", ["crack", "no_data"]),
        ("h h", "healthy", []),
        ("h!", "sensor_fault", []),
        ("h!!!hhh", "sensor_fault", ["sensor_fault"]),
        ("h!!!hhhh", "healthy", []),
        ("h~~~~", "unsteady", []),
        ("h???", "unknown", []),
        ("hcmcmcm", "unknown", ["unknown"]),
        ("h??????hhhh", "healthy", []),
        ("---", "measuring", []),
        ("nddd", "changed", ["changed"]),
        ("ndddnnnn", "healthy", []),
    ],
)
def test_stories(story, state, standing):
    assert after(story) == (state, standing)


@given(st.text([*SEGMENTS, " "], max_size=30))
def test_healthy_needs_recent_proof_and_no_alarm(story):
    state, standing = after(story)
    if state == "healthy":
        assert not standing
        assert {"h", "n"} & set(story[-3:])
        assert story[-1] not in " !s~"
