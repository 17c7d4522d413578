"""From a segment to a network's input. Training and the gateway both call these."""

import msgspec
import numpy as np

from edgerotor._arrays import Floats
from edgerotor.dsp.windows import windows

# Inputs are scaled to a spread of one and end here, so that int8 steps stay fine.
ORDERS_LIMIT = 5.0


class OrderFrontEnd(msgspec.Struct, frozen=True, tag="orders"):
    """One input a segment: its features and its speed, standardised."""

    means: tuple[float, ...]
    gains: tuple[float, ...]  # one over the spread; zero for a feature that is not used

    @staticmethod
    def unscaled(features: Floats, rpm: float) -> Floats:
        return np.append(features, np.log(rpm, dtype=np.float32))

    def scaled(self, unscaled: Floats) -> Floats:
        scores = (unscaled - np.array(self.means)) * np.array(self.gains)
        return scores.clip(-ORDERS_LIMIT, ORDERS_LIMIT).astype(np.float32)

    def inputs(self, signals: Floats, features: Floats, rpm: float) -> Floats:
        return self.scaled(self.unscaled(features, rpm))[None]


class WindowFrontEnd(msgspec.Struct, frozen=True, tag="windows"):
    """The papers' input: overlapping windows of the waveform, as (count, sensors, length).

    Each sensor has one fixed scale, so that the network still sees how large the vibration is.
    """

    length: int
    hop: int
    scales: tuple[float, ...]
    denoise: bool = False

    def inputs(self, signals: Floats, features: Floats, rpm: float) -> Floats:
        return self.cut(signals)

    def cut(self, signals: Floats) -> Floats:
        cut = windows(signals, self.length, self.hop, center=True, scale=self.scales)
        return self.cleaned(cut).swapaxes(0, 1)

    def cleaned(self, cut: Floats) -> Floats:
        if not self.denoise:
            return cut
        from edgerotor.dsp.vmd import denoise  # brings SciPy, which other recipes need not wait for

        return denoise(cut)


FrontEnd = OrderFrontEnd | WindowFrontEnd
