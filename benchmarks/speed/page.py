"""Writes docs/performance.md and its chart from pytest-benchmark's JSON."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from string import Template

from matplotlib.figure import Figure

from benchmarks.papers.tables import markdown

DOCS = Path(__file__).parents[2] / "docs"
PEERS = "fast-vmdpy numba vmdrs-py pysdkit vmdpy scikit-learn ppca-py pandas"
LIBRARIES = "numpy scipy onnxruntime ai-edge-litert"
RATIOS = [  # the row's name, the work, which of ours, the target
    ("`vmd`, AVX-512 for Zen", "vmd", "edgerotor avx512-zen", 250),
    ("`vmd`, AVX-512", "vmd", "edgerotor avx512", 250),
    ("`vmd`, AVX2", "vmd", "edgerotor avx2", 130),
    ("`vmd`, SSE2", "vmd", "edgerotor sse2", 60),
    ("`vmd`, odd, prime and long", "vmd of any length", "edgerotor", 100),
    ("`denoise`, a batch", "denoise", "edgerotor batch", 2000),
    ("`denoise`, a call a window", "denoise", "edgerotor one by one", 2000),
    ("`ppca`, 10 x 2,048", "ppca", "edgerotor", 20),
    ("`windows`, centred and scaled", "windows", "edgerotor", 4),
    ("ResNet, one window, LiteRT", "resnet", "edgerotor tflite", 4),
    ("ResNet, one window, ONNX Runtime", "resnet", "edgerotor onnx", 4),
    ("`vmd-cnn`, samples to verdict", "vmd-cnn", "edgerotor", 1000),
    ("`read` of a CSV, whole process", "text", "edgerotor", 1),
]
LANES = {"avx512-zen": 16, "avx512": 16, "avx2": 8, "sse2": 4}


class Results:
    def __init__(self, report):
        self.runs = [
            {**each["extra_info"], "s": each["stats"]["median"]} for each in report["benchmarks"]
        ]

    def of(self, work, who=None):
        return [run for run in self.runs if run["work"] == work and who in (None, run["who"])]

    def paired(self, work, who):
        """Each of our runs with the fastest peer's on the same input."""
        peers = [run for run in self.of(work) if not run["who"].startswith("edgerotor")]
        return [
            (
                ours,
                min(
                    (run for run in peers if run["case"] == ours["case"]), key=lambda run: run["s"]
                ),
            )
            for ours in self.of(work, who)
        ]

    def ratio(self, work, who):
        return geometric_mean(peer["s"] / ours["s"] for ours, peer in self.paired(work, who))


def duration(seconds):
    size, unit = next(
        (size, unit) for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if seconds >= size
    )
    return f"{seconds / size:.3g} {unit}"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 30 else f"{ratio:.1f}x"


def ratio_table(results, rows):
    lines = []
    for name, work, who, target in rows:
        pairs, ratio = results.paired(work, who), results.ratio(work, who)
        each = [peer["s"] / ours["s"] for ours, peer in pairs]
        ours, theirs = (
            duration(geometric_mean(run["s"] for run in side)) for side in zip(*pairs, strict=True)
        )
        peers = ", ".join(sorted({peer["who"] for _, peer in pairs}))
        spread = f"{times(min(each))} to {times(max(each))}" if len(each) > 1 else ""
        goal = f"{target:,}x" + ("" if ratio >= target else ", **missed**")
        lines.append([name, ours, f"{theirs}, {peers}", f"**{times(ratio)}**", spread, goal])
    return markdown(["Work", "Ours", "Fastest peer", "Ratio", "Over the inputs", "Target"], lines)


def chart(results, rows):
    figure = Figure((7.5, 0.7 + 0.3 * len(rows)), layout="constrained")
    axes, names = figure.subplots(), [row[0].replace("`", "") for row in rows]
    ratios = [results.ratio(work, who) for _, work, who, _ in rows]
    axes.barh(names, ratios, color="#1f6fb2", log=True)
    axes.plot([row[3] for row in rows], names, "|", color="#c62828", ms=16, mew=2, label="target")
    for name, ratio, row in zip(names, ratios, rows, strict=True):
        axes.text(1.15 * max(ratio, row[3]), name, times(ratio), va="center")
    axes.set(xlim=(0.8, 4 * max(ratios)), xlabel="times faster than the fastest peer")
    axes.invert_yaxis()
    axes.legend(loc="lower right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


def figures(results):
    ((start, numpy),), (clock,) = results.paired("start-up", "edgerotor"), results.of("clock")
    hz, long = (
        clock["cycles"] / clock["s"],
        max(results.of("vmd of any length", "edgerotor"), key=lambda run: run["s"]),
    )
    cycles = {
        name: min(
            run["s"] * hz * lanes / run["bins"] for run in results.of("vmd", f"edgerotor {name}")
        )
        for name, lanes in LANES.items()
        if results.of("vmd", f"edgerotor {name}")
    }
    denoised = results.paired("denoise", "edgerotor batch")
    memory = {run["case"]: run["memory"] for run in results.of("vmd of any length", "edgerotor")}
    return {
        "start_up": f"{start['s'] / numpy['s']:.2f}",
        "start_up_times": f"{duration(start['s'])} against {duration(numpy['s'])}",
        "start_up_mb": f"{start['peak_mb']:.0f}",
        "ghz": f"{hz / 1e9:.1f}",
        "cycles": ", ".join(f"{count:.1f} with `{name}`" for name, count in cycles.items()),
        "memory": f"{memory[long['case']]:.2f}",
        "snr_db": f"{min(ours['snr_db'] - peer['snr_db'] for ours, peer in denoised):+.2f}",
        "threads": f"{results.ratio('threads', 'edgerotor'):.2f}",
    }


def recipe_table(results):
    counted = [each for run in results.of("instructions") for each in run["results"]]
    millions = {(each["recipe"], each["runtime"]): each for each in counted}
    rows = []
    for run in results.of("real time"):
        count = millions.get((run["case"], run["who"]))
        emulated = (
            [f"{count['millions']:g}", str(count["target_millions"])] if count else ["not run", ""]
        )
        rows.append([f"`{run['case']}`", run["who"], times(run["seconds"] / run["s"]), *emulated])
    return markdown(
        [
            "Recipe",
            "Runtime",
            "Real-time factor here",
            "Emulated A72, million instructions a second",
            "Target",
        ],
        rows,
    )


def main(path):
    report = json.loads(Path(path).read_text())
    results = Results(report)
    rows = [row for row in RATIOS if results.of(row[1], row[2])]
    chart(results, rows)
    commands = [
        [run["case"], duration(run["s"]), f"{run['peak_mb']:.0f} MB" if "peak_mb" in run else ""]
        for run in results.of("command")
    ]
    page = Template(Path(__file__).with_name("page.md").read_text()).substitute(
        figures(results),
        cpu=report["machine_info"]["cpu"]["brand_raw"],
        family=report["machine_info"]["cpu"].get("family"),
        python=report["machine_info"]["python_version"],
        peers=", ".join(f"{name} {version(name)}" for name in f"{PEERS} {LIBRARIES}".split()),
        ratios=ratio_table(results, rows),
        recipes=recipe_table(results),
        commands=markdown(["Command", "Time", "Peak memory"], commands),
    )
    (DOCS / "performance.md").write_text(page)


if __name__ == "__main__":
    main(sys.argv[1])
