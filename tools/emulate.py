"""Runs Python, with edgerotor installed, on an emulated Raspberry Pi processor.

python tools/emulate.py --cpu cortex-a53 -- -m edgerotor diagnose --example
"""

import argparse
import os
import shlex
import sys
from functools import partial
from pathlib import Path

from bundle import bundle
from pythons import host_python, pip
from steps import cached, run
from sysroot import sysroot
from targets import ARMHF, BOOKWORM, TARGETS, Target
from wheels import build_wheel, cross_wheel, dependencies, source_key

_V8 = "fp asimd evtstrm crc32 cpuid"
_V7 = "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
# What /proc/cpuinfo says of each: architecture, part and features.
_CPUS = {
    "cortex-a7": (7, 0xC07, _V7),  # Pi 2, and the stand-in for every 32-bit system
    "cortex-a53": (8, 0xD03, _V8),  # Pi 3
    "cortex-a72": (8, 0xD08, _V8),  # Pi 4
    "cortex-a76": (8, 0xD0B, f"{_V8} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"),  # Pi 5
}
_NO_ARMV7_WHEEL = ("h5py", "msgspec", "numpy", "scipy", "soundfile", "soxr")
_SELDOM_IMPORTED = r"/tests?/|/pip/|/onnxruntime/(?!capi|__)|/scipy/(?!_|fft|linalg|special)"


def gateway_python(target: Target) -> Path:
    """The interpreter of an installed gateway. It heeds the variables QEMU_CPU and QEMU_PLUGIN."""
    install = _install_32_bit if target.architecture == ARMHF else _install_bundle
    folder = cached(f"gateway-{target.name}", partial(install, target), source_key())
    return folder / "venv" / "bin" / "python"


def system_python(target: Target) -> Path:
    """The target's `python3`: a script that starts the emulator, so that child processes work."""
    folder = cached(f"system-{target.name}", partial(_make_system, target))
    return folder / "bin" / "python3"


def _make_system(target: Target, folder: Path) -> None:
    root = sysroot(target)
    for cpu in _CPUS:
        _make_view(root, folder / cpu, cpu)
    (folder / "lib").symlink_to(root / "usr" / "lib")  # where Python looks for its library
    (folder / "bin").mkdir()
    (folder / "bin" / "python3").write_text(_launcher(target, root, folder))
    (folder / "bin" / "python3").chmod(0o755)
    compile_bytecode(target, folder / "lib" / f"python{target.python}", folder / "lib" / "python3")


def _launcher(target: Target, root: Path, folder: Path) -> str:
    default = "cortex-a7" if target.architecture == ARMHF else "cortex-a72"
    # Debian links its BLAS into the library path only when the package is configured.
    libraries = root / "usr" / "lib" / target.architecture.triplet
    blas = shlex.quote(f"{libraries}/blas:{libraries}/lapack")
    python = root / "usr" / "bin" / f"python{target.python}"
    return f"""#!/bin/sh
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE  # these describe the host
export QEMU_CPU="${{QEMU_CPU:-{default}}}"
exec {target.architecture.qemu} -L {shlex.quote(str(folder))}/"$QEMU_CPU" -0 "$0" \\
    -E LD_LIBRARY_PATH={blas} {shlex.quote(str(python))} "$@"
"""


def _make_view(root: Path, view: Path, cpu: str) -> None:
    """The files that the guest sees before the host's. Both runtimes crash on an x86 cpuinfo."""
    (view / "proc").mkdir(parents=True)
    for name in ("lib", "usr"):
        (view / name).symlink_to(root / name)
    architecture, part, features = _CPUS[cpu]
    core = (
        f"Features\t: {features}\nCPU implementer\t: 0x41\nCPU architecture: {architecture}\n"
        f"CPU variant\t: 0x0\nCPU part\t: {part:#x}\nCPU revision\t: 3\n\n"
    )
    cores = [f"processor\t: {number}\n{core}" for number in range(os.cpu_count() or 1)]
    (view / "proc" / "cpuinfo").write_text("".join(cores))


def _install_bundle(target: Target, folder: Path) -> None:
    bundle(target, ["gateway", "onnx"], folder / "bundle")
    path = f"{system_python(target).parent}:{os.environ['PATH']}"
    script, venv = folder / "bundle" / "install.sh", folder / "venv"
    run("sh", script, venv, "--no-compile", "--isolated", env={"PATH": path})
    compile_bytecode(target, venv / "lib")


def _install_32_bit(target: Target, folder: Path) -> None:
    """Enough for a diagnosis, on Debian's NumPy: there is no h5py, and no soxr to resample."""
    venv = folder / "venv"
    run(system_python(target), "-m", "venv", "--without-pip", "--system-site-packages", venv)
    site = venv / "lib" / f"python{target.python}" / "site-packages"
    msgspec = cached(f"msgspec-{target.name}", partial(_cross_build, "msgspec", target))
    needed = dependencies(target.architecture.machine, target.python)
    from_pypi = [each for each in needed if each.name not in _NO_ARMV7_WHEEL]
    packages = [cross_wheel(target), *msgspec.glob("*.whl"), *from_pypi]
    pip(target, "install", "--no-deps", "--target", site, *packages)


def _cross_build(project: str, target: Target, folder: Path) -> None:
    """Unoptimised, which compiles several times as fast. No gateway gets this wheel."""
    download = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={project}"]
    run(*download, "--dest", folder, project)
    build_wheel(next(folder.glob("*.tar.gz")), folder, target.python, target, CFLAGS="-O0")


def compile_bytecode(target: Target, *folders: Path) -> None:
    """Bytecode is the same on every processor, and the host compiles it ten times as fast."""
    present = [folder for folder in folders if folder.is_dir()]
    run(host_python(target.python), "-m", "compileall", "-q", "-x", _SELDOM_IMPORTED, *present)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--target", choices=TARGETS, default=BOOKWORM.name)
    parser.add_argument("--cpu", choices=_CPUS, help="default: cortex-a72, or cortex-a7 for armhf")
    parser.add_argument("--plugin", help="a QEMU plugin to load")
    parser.add_argument("arguments", nargs="*", help="for Python")
    args = parser.parse_args()
    python = gateway_python(TARGETS[args.target])
    settings = {"QEMU_CPU": args.cpu, "QEMU_PLUGIN": args.plugin}
    os.environ.update({name: value for name, value in settings.items() if value})
    # -P: in the checkout, `-m` would otherwise import the sources and not what was installed.
    os.execl(python, python, "-P", *args.arguments)


if __name__ == "__main__":
    main()
