"""Where the archive's files live."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Protocol


class Files(Protocol):
    """Named files that appear whole or not at all."""

    def within(self, name: str) -> "Files":
        """The files of a folder inside this one."""

    def write(self, name: str, data: bytes) -> None:
        """Write a file durably. The caller sees to it that the name is new."""

    def source(self, name: str) -> Path | bytes:
        """The file, in a form that a Parquet reader takes."""

    def read(self, name: str) -> bytes | None:
        """The file, if it is there."""

    def names(self) -> list[str]:
        """All the files, sorted."""

    def rename(self, name: str, new_name: str) -> None:
        """Rename a file, if it is there. At no moment does it have neither name."""

    def remove(self, name: str) -> None:
        """Delete a file, if it is there."""


class Folder:
    """Files in a directory. An unfinished one is hidden, and is not named `.parquet`."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def within(self, name: str) -> "Folder":
        return Folder(self._path / name)

    def write(self, name: str, data: bytes) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        # Two workers may write the same file at once.
        unfinished = self._path / f".{name}.{secrets.token_hex(8)}.part"
        try:
            with unfinished.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path / name)
        finally:
            unfinished.unlink(missing_ok=True)
        if os.name == "posix":  # The new name, too, must outlast a power cut.
            directory = os.open(self._path, os.O_RDONLY)
            os.fsync(directory)
            os.close(directory)

    def source(self, name: str) -> Path:
        return self._path / name

    def read(self, name: str) -> bytes | None:
        try:
            return (self._path / name).read_bytes()
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        try:
            with os.scandir(self._path) as entries:
                return sorted(entry.name for entry in entries if entry.is_file())
        except FileNotFoundError:
            return []

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):
            (self._path / name).replace(self._path / new_name)

    def remove(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)
