import argparse

from edgerotor.cli import COMMANDS, build_parser

EXAMPLE = "edgerotor completion bash > ~/.local/share/bash-completion/completions/edgerotor"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = build_parser([*COMMANDS])
    _mark_paths(parser, shtab.FILE)
    print(shtab.complete(parser, args.shell))
    return 0


def _mark_paths(parser: argparse.ArgumentParser, completer: object) -> None:
    """Lets file names complete every value that is not a number or one of a list."""
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _mark_paths(command, completer)
        elif action.nargs != 0 and not action.choices and action.type not in (int, float):
            vars(action)["complete"] = completer
