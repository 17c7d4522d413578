"""What the device says of itself."""

import platform
import re
import resource
import shutil
import subprocess
from pathlib import Path

# The bits of `vcgencmd get_throttled`. Sixteen places higher, each says that it has happened.
_THROTTLING = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")


def description() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text(errors="replace") if cpuinfo.exists() else ""
    found = re.search(r"^Model\s*: (.+)", text, re.M) or re.search(
        r"^model name\s*: (.+)", text, re.M
    )
    return found[1] if found else platform.machine()


def peak_memory_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def throttling() -> list[str] | None:
    """What holds a Raspberry Pi back, or None on a board that does not report it."""
    if not shutil.which("vcgencmd"):
        return None
    answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout
    if not (found := re.match(r"throttled=(0x[0-9a-fA-F]+)", answer)):
        return None
    bits = int(found[1], 16)
    return [
        f"{name} {'now' if bits >> place & 1 else 'since boot'}"
        for place, name in enumerate(_THROTTLING)
        if bits >> place & 0x10001
    ]
