import os
from pathlib import Path
from string import Template

from benchmarks.accuracy import measured, simulated

HERE, ROOT = Path(__file__).parent, Path(__file__).parents[2]

folder = Path(os.environ.get("EDGEROTOR_DATA", ROOT.parent / "shared" / "data"), "spectraquest")
tables = {
    measure.__name__: measure()
    for measure in (
        simulated.new_runs,
        simulated.false_alarms,
        simulated.unseen_faults,
        simulated.own_recordings,
    )
}
for check in (measured.held_out, measured.other_checks):
    tables[check.__name__] = (
        check(folder) if folder.is_dir() else "Not run: the recordings were absent."
    )
(ROOT / "docs" / "accuracy.md").write_text(
    Template((HERE / "page.md").read_text()).substitute(tables)
)
