"""Unpacks a target's Python from Debian's packages. It needs no root, chroot or binfmt."""

import tempfile
from functools import partial
from pathlib import Path

from steps import cached, run
from targets import ARMHF, Target

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# PyPI has no armv7l wheels of these.
_ARMHF_PACKAGES = ("python3-numpy", "python3-soundfile", "python3-typing-extensions")
# Taken without its dependencies, which include a C++ compiler that scipy.fft does not use.
_ARMHF_BARE_PACKAGES = ("python3-scipy",)


def sysroot(target: Target) -> Path:
    packages = [f"python{target.python}", f"libpython{target.python}-dev", "libstdc++6"]
    bare_packages: list[str] = []
    if target.architecture == ARMHF:
        packages += _ARMHF_PACKAGES
        bare_packages += _ARMHF_BARE_PACKAGES
    make = partial(_unpack, target, packages, bare_packages)
    return cached(f"sysroot-{target.name}", make)


def _unpack(target: Target, packages: list[str], bare_packages: list[str], root: Path) -> None:
    (root / "usr" / "lib").mkdir(parents=True)
    (root / "lib").symlink_to("usr/lib")
    with tempfile.TemporaryDirectory() as scratch:
        apt, archives = _private_apt(target, Path(scratch)), Path(scratch, "archives")
        run(*apt, "update", "--error-on=any")
        run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *packages)
        for package in bare_packages:
            run(*apt, "download", package, cwd=archives)
        for archive in archives.glob("*.deb"):
            unpack = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"'
            run("bash", "-o", "pipefail", "-c", unpack, archive, root)
    _confine_links(root)


def _private_apt(target: Target, folder: Path) -> list[str]:
    """An apt for the target's release and architecture, which leaves the host's state alone."""
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True)
    (folder / "status").touch()
    source = f"deb [signed-by={_KEYRING}] {_debian_mirror()} {target.release} main\n"
    (folder / "sources.list").write_text(source)
    options = {
        "APT::Architecture": target.architecture.debian,
        "APT::Architectures": target.architecture.debian,
        "Dir::Cache": folder,
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
    }
    return ["apt-get", *(f"-o{name}={value}" for name, value in options.items())]


def _debian_mirror() -> str:
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise RuntimeError("expected a Debian host on which `apt-get update` has run")
    return mirrors[0]


def _confine_links(root: Path) -> None:
    """An absolute link would lead to the host's file."""
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        if (destination := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(root / destination.relative_to("/"))
