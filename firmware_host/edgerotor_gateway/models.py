"""A machine's model file, which may be replaced while the gateway runs."""

import logging
from contextlib import suppress
from pathlib import Path

from edgerotor.errors import EdgerotorError, ModelError
from edgerotor.model.file import Model, load_model

log = logging.getLogger(__name__)


class ModelFile:
    """`spare` keeps the last model that worked, for a restart while the file will not do."""

    def __init__(self, name_or_path: str, spare: Path | None) -> None:
        self._name, self._spare = name_or_path, spare
        self._signature = self._read_signature()
        self._kept: Model | None = None
        self.error: str | None = None

    def first(self) -> list[Model]:
        """The model to start with, and then any that has yet to show that it fits the source."""
        try:
            model = load_model(self._name)
        except ModelError as error:
            if not (spare := self._load_spare()):
                raise
            self.refuse(error)
            return [spare]
        spare = self._load_spare()
        return [spare, model] if spare and spare.manifest != model.manifest else [model]

    def poll(self) -> Model | None:
        """Returns the model if the file has changed and is valid."""
        if (signature := self._read_signature()) == self._signature:
            return None
        self._signature = signature
        try:
            return load_model(self._name)
        except Exception as error:  # whatever is in the file, the old model has to go on
            self.refuse(error)
            return None

    def refuse(self, error: Exception) -> None:
        self.error = f"the new model was refused, and the last good one runs: {error}"
        log.error("%s", self.error)

    def keep(self, model: Model) -> None:
        """Saves the model in use as the spare, unless it is there already."""
        if model is self._kept or not (self._spare and self._signature):
            return
        self._kept = model
        try:
            model.save(self._spare)
        except (OSError, EdgerotorError) as error:
            log.warning("cannot keep a spare of the model: %s", error)

    def _load_spare(self) -> Model | None:
        if self._signature and self._spare:
            with suppress(ModelError):  # there is none yet, or the card has spoilt it
                self._kept = load_model(self._spare)
        return self._kept

    def _read_signature(self) -> tuple[int, ...] | None:
        """None for a shipped model's name, as for a missing file."""
        try:
            status = Path(self._name).stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
