"""The systems that gateways run. Raspberry Pi OS has the Python and the glibc of its Debian."""

from typing import NamedTuple


class Architecture(NamedTuple):
    machine: str  # as in a wheel's tag
    debian: str
    triplet: str
    qemu: str


class Target(NamedTuple):
    architecture: Architecture
    release: str
    python: str
    glibc_minor: int

    @property
    def name(self) -> str:
        return f"{self.release}-{self.architecture.debian}"

    @property
    def pip_options(self) -> list[str]:
        """Make pip choose this system's wheels. It does not widen one manylinux tag by itself."""
        tags = [f"manylinux_2_{minor}" for minor in range(self.glibc_minor, 16, -1)]
        machine = self.architecture.machine
        platforms = [f"--platform={tag}_{machine}" for tag in (*tags, "manylinux2014", "linux")]
        return ["--only-binary=:all:", f"--python-version={self.python}", *platforms]


ARM64 = Architecture("aarch64", "arm64", "aarch64-linux-gnu", "qemu-aarch64")
ARMHF = Architecture("armv7l", "armhf", "arm-linux-gnueabihf", "qemu-arm")

BOOKWORM = Target(ARM64, "bookworm", "3.11", glibc_minor=36)
TRIXIE = Target(ARM64, "trixie", "3.13", glibc_minor=41)
BOOKWORM_32 = Target(ARMHF, "bookworm", "3.11", glibc_minor=36)

TARGETS = {target.name: target for target in (BOOKWORM, TRIXIE, BOOKWORM_32)}
