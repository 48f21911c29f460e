"""The archive's files in S3, or in a service that speaks its protocol."""

import copy
import os
from contextlib import suppress

from pyarrow import fs

from moodwatch.config.cluster import secret
from moodwatch.errors import MoodwatchError


class Bucket:
    """Files under `s3://BUCKET/FOLDER`. An object appears only when its upload is complete."""

    def __init__(self, url: str, endpoint: str | None) -> None:
        self._root = url.removeprefix("s3://").rstrip("/")
        access_key, secret_key = secret("AWS_ACCESS_KEY_ID"), secret("AWS_SECRET_ACCESS_KEY")
        if (endpoint or access_key or secret_key) and not (access_key and secret_key):
            raise MoodwatchError(f"{url}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        self._files = fs.S3FileSystem(
            access_key=access_key,
            secret_key=secret_key,
            session_token=secret("AWS_SESSION_TOKEN"),
            region=os.environ.get("AWS_REGION")
            or os.environ.get("AWS_DEFAULT_REGION", "us-east-1"),
            endpoint_override=endpoint and endpoint.rstrip("/"),
            allow_delayed_open=True,  # One request for a small file, and nothing left by a kill.
            request_timeout=60,
        )

    def __str__(self) -> str:
        return f"s3://{self._root}"

    def within(self, name: str) -> "Bucket":
        inner = copy.copy(self)
        inner._root = f"{self._root}/{name}"
        return inner

    def write(self, name: str, data: bytes) -> None:
        with self._files.open_output_stream(f"{self._root}/{name}") as file:
            file.write(data)

    def source(self, name: str) -> bytes:
        if (data := self.read(name)) is None:
            raise MoodwatchError(f"the archive's {name} is missing: restore it from a backup")
        return data

    def read(self, name: str) -> bytes | None:
        try:
            with self._files.open_input_file(f"{self._root}/{name}") as file:
                return bytes(file.read())
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        found = self._files.get_file_info(fs.FileSelector(self._root, allow_not_found=True))
        return sorted(file.base_name for file in found if file.is_file)

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.move(f"{self._root}/{name}", f"{self._root}/{new_name}")

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.delete_file(f"{self._root}/{name}")
