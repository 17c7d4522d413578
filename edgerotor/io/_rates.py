"""Sample rates that a file states, and rates that rounding has blurred."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from edgerotor.machine.names import words_of
from edgerotor.machine.units import parse_unit

_RATE_KEY = re.compile(
    r".*((sampl(e|es|ing)?|scan|acq(uisition)?|outputdata)(rate|freq(uency)?)|abtast(rate|frequenz))"
    r"(perchannel)?|fs|sr|srate|sfreq|fsamp(le)?|odr|sps|samplespersec(ond)?|采样(频)?率"
)
_STEP_KEY = re.compile(
    r".*(sampl(e|ing)(interval|period|step|spacing))|dt|delta[tx]|[tx]delta|time(step|increment)"
    r"|(wf|x)?increment|tinterval|abtastintervall"
)
_DOUBTFUL_RATE_KEYS = ("rate", "datarate")  # as likely the shaft's rate, or a serial port's
_DOUBTFUL_STEP_KEYS = ("ts", "interval", "sampletime", "samplingtime")
_SLOWEST_DOUBTFUL_HZ = 500
_OTHER_RATES = ("rpm", "baud", "bps", "bit/s")
_HERTZ = {
    **dict.fromkeys(("hz", "s/s", "sa/s", "sps", "samples/s", "samples/sec", "1/s"), 1.0),
    **dict.fromkeys(("k", "khz", "ks/s", "ksa/s", "ksps"), 1e3),
    **dict.fromkeys(("mhz", "ms/s", "msa/s", "msps"), 1e6),
    **dict.fromkeys(("ghz", "gs/s", "gsa/s", "gsps"), 1e9),
}
# Crystals are divided by twos and fives, and now and then by a three.
_USUAL_RATES_HZ = [
    base * 2**twos * 5**fives for base in (1, 3) for twos in range(18) for fives in range(7)
] + [11_025 * 2**twos for twos in range(5)]


class Rate(NamedTuple):
    hz: float
    tolerance: float = 0  # relative: how far rounding may have moved it
    doubtful: bool = False  # it counts only where nothing else gives a rate

    def agrees_with(self, other: "Rate") -> bool:
        allowed = 0.005 + min(self.tolerance + other.tolerance, 0.05)
        return math.isclose(self.hz, other.hz, rel_tol=allowed)


def stated_rate(key: str, number: str, unit: str = "") -> Rate | None:
    """Reads one entry of a header, if it is a sample rate or a time step.

    >>> stated_rate("Sample rate (kHz)", "25.6").hz, stated_rate("dt", "1.52588E-05").hz
    (25600.0, 65536.0)
    """
    key, unit = _part_key(key, unit)
    if not 1e-15 < (value := float(number)) < 1e15 or unit.lower() in _OTHER_RATES:
        return None
    if _RATE_KEY.fullmatch(key) or key in _DOUBTFUL_RATE_KEYS:
        rate = Rate(simplest_rate(value * _HERTZ.get(unit.lower(), 1), 1e-7))
    elif _STEP_KEY.fullmatch(key) or key in _DOUBTFUL_STEP_KEYS:
        seconds = parse_unit(unit or "s")
        if not seconds or seconds.quantity != "time":
            return None
        last_place = 10.0 ** int(Decimal(number).as_tuple().exponent)
        tolerance = max(0.5 * last_place / value, 1e-7)  # the least is a float32's
        rate = Rate(simplest_rate(1 / (value * seconds.scale), min(tolerance, 0.005)), tolerance)
    else:
        return None
    if key in _DOUBTFUL_RATE_KEYS + _DOUBTFUL_STEP_KEYS:
        return rate._replace(doubtful=True) if rate.hz >= _SLOWEST_DOUBTFUL_HZ else None
    return rate


def _part_key(key: str, unit: str) -> tuple[str, str]:
    """Takes a unit off the end of a key, as in "rate (kHz)" and "dt_ms"."""
    if bracketed := re.fullmatch(r"(.+)[(\[](.+)[)\]]\W*", key):
        key, unit = bracketed[1], unit or bracketed[2].strip()
    words = words_of(key)
    if len(words) > 1 and (words[-1] in _HERTZ or words[-1] in ("s", "ms", "us", "\u03bcs", "ns")):
        last = words.pop()
        unit = unit or last
    return "".join(words).removesuffix("in"), unit


def distinct_rates(rates: Iterable[Rate]) -> list[Rate]:
    """Returns the most exact of each set that agrees. More than one is a contradiction."""
    ranked = sorted(rates, key=lambda rate: (rate.doubtful, rate.tolerance))
    distinct: list[Rate] = []
    for rate in ranked:
        if rate.doubtful == ranked[0].doubtful and not any(map(rate.agrees_with, distinct)):
            distinct.append(rate)
    return distinct


def simplest_rate(hz: float, tolerance: float) -> float:
    """Returns the likeliest setting of an instrument within a relative `tolerance` of `hz`.

    >>> simplest_rate(25_599.9, 1e-4), simplest_rate(48_828.1, 1e-5)
    (25600.0, 48828.125)
    """
    usual = min(_USUAL_RATES_HZ, key=lambda rate: abs(rate - hz))
    for digits in range(1, 13):
        by_rate = float(f"{hz:.{digits}g}")
        by_step = float(f"{1 / float(f'{1 / hz:.{digits}g}'):.15g}")
        for candidate in (by_rate, by_step) if digits == 1 else (by_rate, usual, by_step):
            if abs(candidate - hz) <= tolerance * hz:
                return float(candidate)
    return hz
