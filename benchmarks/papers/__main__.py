import argparse
import os
from pathlib import Path

from benchmarks.papers import searching
from benchmarks.papers.experiments import EXPERIMENTS
from benchmarks.papers.page import write_page
from benchmarks.papers.running import Lab
from edgerotor.cli._common import log

ROOT = Path(__file__).parents[2]


def main() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "edgerotor", "papers")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers")
    parser.add_argument("--cache", type=Path, default=cache, help="where results are kept")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "papers.md")
    parser.add_argument("--page-only", action="store_true", help="run no experiment")
    args = parser.parse_args()

    measured = Path(os.environ.get("EDGEROTOR_DATA", ROOT.parent / "shared" / "data"))
    lab = Lab(args.cache, measured, log)
    if not args.page_only:
        for experiment in EXPERIMENTS:
            for seed in range(experiment.seeds):
                lab.run(experiment, seed)
        lab.run(searching.trial_of_best(searching.run_search(lab, workers=None)), seed=0)
    write_page(lab, args.output)
    log(f"wrote {args.output}")


if __name__ == "__main__":
    main()
