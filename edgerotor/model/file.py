"""The model file: a zip of a JSON manifest, two int8 graphs and plain arrays. No pickle."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgerotor.arrays import Floats
from edgerotor.errors import InputError, ModelError, ReadError
from edgerotor.files import StrPath, check_version, replacing
from edgerotor.io.archive import open_zip
from edgerotor.model import runtimes
from edgerotor.model.confidence import Distribution
from edgerotor.model.coverage import Coverage, level_names
from edgerotor.model.inputs import OrderFrontEnd
from edgerotor.model.manifest import FORMAT_VERSION, Manifest
from edgerotor.verdicts import with_healthy

SHIPPED = Path(__file__).parents[1] / "models"
MAX_BYTES = 256 << 20  # decompressed; the papers' ResNet takes 4 MB

_MANIFEST = "manifest.json"
_EXAMPLE_ARRAYS = Distribution._fields[1:]
# Processors and runtimes round int8 products differently, by a few steps of the output at most.
_KNOWN_OUTPUT_TOLERANCE = 0.1


class Model:
    """A trained model. `members` holds the bytes of its graphs and arrays by file name."""

    def __init__(self, name: str, manifest: Manifest, members: dict[str, bytes]) -> None:
        self.name, self.manifest, self._members = name, manifest, members
        arrays = [self._array(f"familiar_{field}") for field in _EXAMPLE_ARRAYS]
        self.distribution = Distribution(manifest.limits, arrays[0].astype(np.float32), *arrays[1:])
        self.coverage = self._coverage() if manifest.bounds else None

    @classmethod
    def assemble(
        cls,
        manifest: Manifest,
        graphs: dict[str, bytes],
        distribution: Distribution,
        known: tuple[Floats, Floats],
        coverage: Coverage | None = None,
    ) -> "Model":
        """Makes a model of graphs by runtime, and of a known input with its output."""
        compact = distribution._replace(examples=distribution.examples.astype(np.float16))
        arrays = {f"familiar_{field}": getattr(compact, field) for field in _EXAMPLE_ARRAYS}
        arrays |= {"known_input": known[0], "known_output": known[1]}
        if coverage:
            arrays |= {f"coverage_{field}": array for field, array in coverage._asdict().items()}
        members = {f"model.{runtime}": graph for runtime, graph in graphs.items()}
        members |= {f"{name}.npy": _npy_bytes(array) for name, array in arrays.items()}
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
        return cls(manifest.recipe, msgspec.structs.replace(manifest, checksums=checksums), members)

    def check_sizes(self) -> None:
        """Raises ValueError if the manifest, which has no checksum, disagrees with the arrays."""
        manifest, front_end, coverage = self.manifest, self.manifest.front_end, self.coverage
        scales = front_end.gains if isinstance(front_end, OrderFrontEnd) else front_end.scales
        pairs = [
            (len(manifest.labels), self._array("known_output").shape[1]),
            (len(manifest.quietest_rms), len(manifest.sensors)),
            (len(scales), self._array("known_input").shape[1]),
        ]
        if isinstance(front_end, OrderFrontEnd):
            pairs += [
                (len(each), len(scales)) for each in (front_end.means, front_end.trends or scales)
            ]
        if coverage:
            pairs.append((len(manifest.sensors), coverage.levels.shape[1]))
            pairs.append((len([*level_names(manifest.features)]), coverage.levels.shape[2]))
        else:
            features = sum(limit.size for limit in manifest.limits)
            pairs.append((features, self.distribution.examples.shape[1]))
        if any(stated != found for stated, found in pairs):
            raise ValueError("the sizes in its manifest do not fit its graphs")

    def graph(self, runtime: str) -> bytes:
        return self._members[f"model.{runtime}"]

    def network(self, runtime: str | None = None) -> runtimes.Network:
        """Loads the graph, and proves on the known input that this device runs it rightly."""
        runtime = runtime or (runtimes.installed() or runtimes.RUNTIMES)[0]
        if runtime not in runtimes.RUNTIMES:
            raise InputError(f"expected the runtime onnx or tflite, found {runtime!r}")
        expected = self._array("known_output")
        try:
            network = runtimes.open_network(runtime, self.graph(runtime))
            error = np.abs(network(self._array("known_input")) - expected).max()
        except InputError:
            raise
        except Exception as failure:  # the runtimes' errors share no narrower class
            raise ModelError(f"{self.name}: {runtime} cannot run it: {failure}") from failure
        if not error <= _KNOWN_OUTPUT_TOLERANCE * np.ptp(expected):
            raise ModelError(f"{self.name}: {runtime} gives a wrong output for the known input")
        return network

    def save(self, path: StrPath) -> None:
        """Writes the file whole or not at all. The same model always gives the same bytes."""
        manifest = msgspec.json.format(msgspec.json.encode(self.manifest))
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            for name, data in {_MANIFEST: manifest, **self._members}.items():
                archive.writestr(zipfile.ZipInfo(name), data)

    def _coverage(self) -> Coverage:
        return Coverage._make(self._array(f"coverage_{field}") for field in Coverage._fields)

    def _array(self, name: str) -> NDArray[Any]:
        return np.load(io.BytesIO(self._members[f"{name}.npy"]), allow_pickle=False)


def shipped_models() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.erm"))


def load_model(name_or_path: StrPath) -> Model:
    """Opens a model file, or a shipped model by its name.

    Raises:
        ModelError: if it is missing, damaged or from a later release.
    """
    name = str(name_or_path)
    path = Path(name)
    if not path.is_file():
        if name not in shipped_models():
            known = ", ".join(shipped_models())
            raise ModelError(f"{name} is neither a model file nor a shipped model ({known})")
        path = SHIPPED / f"{name}.erm"
    with _as_damage(name), open_zip(path, MAX_BYTES) as archive:
        check_version(text := archive.read(_MANIFEST), FORMAT_VERSION, name)
        manifest = msgspec.json.decode(text, type=Manifest)
        manifest = msgspec.structs.replace(manifest, labels=with_healthy(manifest.labels))
        members = {member: archive.read(member) for member in manifest.checksums}
        for member, checksum in manifest.checksums.items():
            if hashlib.sha256(members[member]).hexdigest() != checksum:
                raise ValueError(f"the checksum of {member} is wrong")
        model = Model(name, manifest, members)
        model.check_sizes()
        return model


@contextmanager
def _as_damage(name: str) -> Iterator[None]:
    failures = (ReadError, OSError, KeyError, ValueError, EOFError, RuntimeError)
    try:
        yield
    except (*failures, zipfile.BadZipFile, zlib.error, msgspec.MsgspecError) as error:
        raise ModelError(f"{name} is damaged, or is not a model file: {error}") from error


def _npy_bytes(array: NDArray[np.generic]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
