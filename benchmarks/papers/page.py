"""Fills page.md with the results that are there, and draws its pictures beside it."""

import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import torch
from matplotlib.figure import Figure

from benchmarks.papers import experiments, pictures, published, searching, tables
from benchmarks.papers.experiments import (
    Experiment,
)
from benchmarks.papers.running import Lab
from edgerotor.files import replacing
from edgerotor_training.evaluation.noise import CLEAN, Noise


def write_page(lab: Lab, path: Path) -> None:
    source = Path(__file__).with_name("page.md").read_text("utf-8")
    template = jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined)
    parts = _Parts(lab, path)
    with pictures.drawing():
        text = template.render(
            **{name: value for name, value in vars(experiments).items() if name.isupper()},
            **{name: getattr(parts, name) for name in dir(parts) if not name.startswith("_")},
            CRACK_CLAIMS=published.CRACK_CLAIMS,
            FOUR_CLAIMS=published.FOUR_CLAIMS,
            size=lab.size,
            search_training=searching.TRAINING,
            search_trial=parts.search and searching.trial_of_best(parts.search),
            snr_low=f"{experiments.TRAINING_SNR_DB[0]:g}",
            snr_high=f"{experiments.TRAINING_SNR_DB[1]:g}",
            hardware=_hardware(),
        )
    with replacing(path) as draft:
        draft.write_text(re.sub(r"\n{3,}", "\n\n", text) + "\n", "utf-8")


class _Parts:
    """What page.md calls."""

    def __init__(self, lab: Lab, page: Path) -> None:
        self._lab, self._page, self.search = lab, page, searching.found(lab)

    def ran(self, chosen: Sequence[Experiment]) -> bool:
        return any(map(self._lab.outcomes, chosen))

    def on(self, chosen: Sequence[Experiment], rule: str) -> list[Experiment]:
        return [each for each in chosen if each.protocol.rule == rule]

    def claims(self, claimed: Sequence[published.Claim]) -> str:
        return tables.claims(self._lab, claimed)

    def by_window(
        self,
        chosen: Sequence[Experiment],
        white_db: Sequence[float],
        in_band_db: float,
        verdicts: bool = False,
    ) -> str:
        noises = [CLEAN, *map(Noise, white_db), Noise(in_band_db, "in-band")]
        return tables.by_window(self._lab, chosen, noises, verdicts)

    def side_by_side(self, columns: Mapping[str, Sequence[Experiment]], snr_db: float) -> str:
        return tables.side_by_side(self._lab, columns, Noise(snr_db))

    def shapes(self) -> str:
        assert self.search is not None
        rows = [
            [
                role,
                each.shape,
                f"{100 * each.accuracy:.1f}",
                f"{each.multiply_adds:,}",
                f"{each.parameters:,}",
            ]
            for role, each in (("The paper's", self.search.paper), ("Our best", self.search.best))
            if each
        ]
        return tables.markdown(("", "Shape", "Validation", "Multiply-adds", "Parameters"), rows)

    def front(self, name: str, title: str) -> str:
        assert self.search is not None
        return self._picture(name, title, pictures.front_figure(self.search))

    def confusions(
        self, name: str, title: str, snr_db: float, chosen: Mapping[str, Experiment]
    ) -> str:
        matrices = {
            f"{heading}\ntested at {snr_db} dB": found.windows.confusion
            for heading, experiment in chosen.items()
            if (found := tables.figures_of(self._lab.outcomes(experiment)).get(Noise(snr_db)))
        }
        return self._picture(name, title, pictures.confusion_figure(matrices)) if matrices else ""

    def layers(self, name: str, title: str, experiment: Experiment) -> str:
        found = [layer for each in self._lab.outcomes(experiment) for layer in each.trial.layers]
        return self._picture(name, title, pictures.layers_figure(found)) if found else ""

    def _picture(self, name: str, title: str, figure: Figure) -> str:
        place = f"{self._page.stem}/{name}.png"
        with replacing(self._page.parent / place) as draft:
            figure.savefig(draft, format="png", dpi=100, metadata={"Software": None})
        return f"![{title}, simulated]({place})"


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", info.read_text()) if info.is_file() else None
    processor = name[1] if name else platform.machine()
    return f"PyTorch {torch.__version__} ({processor})"
