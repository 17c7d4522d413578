"""Runs the steps of a build, and keeps what each one made under build/deploy."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / "build" / "deploy"

_SCRIPTS = sorted([*ROOT.glob("tools/*.py"), *ROOT.glob("tools/*.sh")])
_SCRIPTS_KEY = hashlib.sha256(b"".join(map(Path.read_bytes, _SCRIPTS))).hexdigest()


def run(*command: object, cwd: Path | None = None, env: Mapping[str, object] | None = None) -> str:
    """Returns the command's output. `env` adds to the environment."""
    words = [str(word) for word in command]
    added = {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(words, cwd=cwd, env=os.environ | added, capture_output=True, text=True)
    if done.returncode:
        output = done.stdout[-4000:] + done.stderr[-4000:]
        raise RuntimeError(f"{' '.join(words)} ended with status {done.returncode}\n{output}")
    return done.stdout


def uv(*arguments: object) -> str:
    return run(find_uv_bin(), "--no-python-downloads", *arguments)


def cached(name: str, make: Callable[[Path], object], key: str = "") -> Path:
    """The folder that `make` fills, which it does again whenever `key` or a script changes."""
    key += _SCRIPTS_KEY
    folder, stamp = CACHE / name, CACHE / f"{name}.key"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder.is_dir() and stamp.is_file() and stamp.read_text() == key):
            print(f"making {folder.relative_to(ROOT)}", file=sys.stderr)
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            stamp.write_text(key)
    return folder
