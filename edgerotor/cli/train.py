import argparse
from pathlib import Path

from edgerotor.cli._common import log, output_path, print_json
from edgerotor.cli._reading import add_reading_arguments
from edgerotor.cli._training import add_training_arguments, adjustments_of, reading_options_of
from edgerotor.errors import InputError

EXAMPLE = "edgerotor train recordings/ -o pump.erm"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    parser.add_argument("-o", "--output", type=output_path, required=True, metavar="M.erm")
    parser.add_argument(
        "--hold-out",
        metavar="COLUMN=VALUE",
        help="score on these recordings and never train on them, such as rpm=1800",
    )
    parser.add_argument(
        "--healthy",
        nargs="+",
        type=Path,
        default=[],
        metavar="FILE",
        help="the machine's own healthy recordings, to go with simulated DATA",
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from edgerotor.verdicts import HEALTHY
    from edgerotor_export.release import make_model
    from edgerotor_training.data.recordings import LabelledRecording, recordings_in
    from edgerotor_training.fit.recipes import RECIPES

    options, recipe = (
        reading_options_of(args),
        adjustments_of(args).applied_to(RECIPES[args.recipe]),
    )
    recordings = recordings_in(
        args.data, None if args.healthy else options, args.healthy_label, args.baseline
    )
    labels = sorted({recording.label for recording in recordings})
    if HEALTHY not in labels and not args.healthy_label:
        raise InputError(
            f"expected a label for no fault, found only {', '.join(labels)}: name it with "
            "--healthy-label LABEL, or say --healthy-label none if every label is a fault"
        )
    args.output.parent.mkdir(parents=True, exist_ok=True)
    model = make_model(
        recordings,
        recipe,
        data=args.data,
        seed=args.seed,
        hold_out=args.hold_out,
        healthy=[
            LabelledRecording(str(path), HEALTHY, path, options=options) for path in args.healthy
        ],
        log=log,
    )
    model.save(args.output)

    manifest, scores = model.manifest, model.manifest.scores
    assert scores is not None
    if manifest.uselessness:
        log(f"warning: {manifest.uselessness}")
    if args.json:
        facts = {name: getattr(manifest, name) for name in ("recipe", "labels", "scores", "parity")}
        facts |= {"needs_baseline": manifest.features.change, "warning": manifest.uselessness}
        print_json({"model": str(args.output), **facts, "simulated": manifest.provenance.simulated})
        return 0
    print(f"{args.output}: {manifest.recipe}, for {', '.join(manifest.labels)}")
    if manifest.features.change:
        print("it judges the change from a baseline: diagnose with --baseline and a keyphasor")
    print(f"split: {scores.split}{' (simulated data)' if manifest.provenance.simulated else ''}")
    print(f"held-out verdicts: {scores}")
    print(f"false alarms: {scores.false_alarms} of {scores.healthy} healthy recordings")
    best = f"{scores.best_class_right} of {scores.recordings} right"
    print(f"the network's best class: {best}, {scores.balanced_accuracy:.1%} balanced")
    for runtime, parity in manifest.parity.items():
        print(f"int8 {runtime}: logits within {parity.logit_error:.1%} of the float network's")
    return 0
