"""Every setting, as the TOML file and the Python API spell it. Flags override the file."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import msgspec

from moodwatch.analyses.attitudes.settings import Attitudes
from moodwatch.analyses.bots.settings import Bots
from moodwatch.analyses.superdiversity.settings import Superdiversity
from moodwatch.arguments import KnownKeywords, check_fields
from moodwatch.config.alerts import Alerts
from moodwatch.config.cluster import Cluster
from moodwatch.config.live import Live
from moodwatch.config.outside import Outside
from moodwatch.config.places import Places
from moodwatch.config.web import Web
from moodwatch.errors import MoodwatchError, check_version
from moodwatch.section import Section, beside, check_encoding

CONFIG_VERSION = 1
REMEMBERED = ("timezone", "reposts_in_mood", "min_posts")  # By a store, besides what it measures.
_TOPIC_NAME = re.compile(r"\w[\w .-]{0,63}")


class Config(
    msgspec.Struct, metaclass=KnownKeywords, frozen=True, kw_only=True, forbid_unknown_fields=True
):
    """The settings of a deployment. Where one is None, the store's earlier choice stands."""

    version: int = CONFIG_VERSION
    data: str = "moodwatch-data"

    # What is measured.
    topics: dict[str, str] = {}
    keep: str | None = None
    match_case: bool = False
    match_accents: bool = False
    timezone: str | None = None
    reposts_in_mood: bool | None = None
    min_posts: int | None = None
    models: dict[str, str] = {}
    lexicons: dict[str, str] = {}
    emotions: dict[str, str] = {}  # NRC EmoLex files by language, in place of the model.
    keep_handles: bool = False

    # How input is read.
    lang: str | None = None
    columns: dict[str, str] = {}
    carry: list[str] = []
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    input_timezone: str | None = None

    cluster: Cluster = Cluster()
    live: Live = Live()
    places: Places = Places()
    alerts: Alerts = Alerts()
    web: Web = Web()
    attitudes: Attitudes = Attitudes()
    superdiversity: Superdiversity = Superdiversity()
    bots: Bots = Bots()
    outside: Outside = Outside()

    # The settings that apply only if they have changed since a store last applied them: those of
    # a file, and of a command that runs for long. Not a key of the file.
    standing: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if isinstance(self.carry, str):
            raise MoodwatchError(f"carry takes a list of columns, such as {self.carry.split(',')}")
        check_fields(self)
        for name in self.topics:
            if not _TOPIC_NAME.fullmatch(name):
                raise MoodwatchError(
                    f"{name!r} cannot name a topic: use up to 64 letters, digits, spaces and _.-"
                )
        for zone in (self.timezone, self.input_timezone):
            if zone is not None:
                _check_zone(zone)
        check_encoding(self.encoding)

    @property
    def data_path(self) -> Path:
        """The directory of the embedded store."""
        return Path(self.data).expanduser()

    def replace(self, **changes: Any) -> "Config":
        """A copy with some settings changed. Those then apply whatever the store has."""
        standing = frozenset(name for name in self.standing if name.split(".")[0] not in changes)
        changes.setdefault("standing", standing)
        return Config(**msgspec.structs.asdict(self) | changes)

    def as_standing(self) -> "Config":
        """A copy whose settings, while they stay the same, leave a store's later changes alone."""
        names = {*REMEMBERED, "keep", *(f"topics.{name}" for name in self.topics)}
        return self.replace(standing=frozenset(names))

    @staticmethod
    def load(path: str | Path) -> "Config":
        """Read a TOML file. Paths in it are relative to the file."""
        path = Path(path)
        try:
            settings = tomllib.loads(path.read_text("utf-8-sig"))
            if isinstance(version := settings.get("version"), int):
                check_version("the configuration", version, CONFIG_VERSION)
            if isinstance(bots := settings.get("bots"), dict) and "emotions" in bots:
                settings.setdefault("emotions", bots.pop("emotions"))  # Where 0.2.0 had it.
            config = msgspec.convert(settings, Config).as_standing()
        except (ValueError, msgspec.ValidationError, MoodwatchError) as error:
            raise MoodwatchError(f"{path}: {error}") from error

        sections = {
            name: value.located(path.parent)
            for name, value in msgspec.structs.asdict(config).items()
            if isinstance(value, Section)
        }
        return config.replace(
            **sections,
            emotions={lang: beside(path.parent, file) for lang, file in config.emotions.items()},
            data=beside(path.parent, config.data),
            models={
                lang: file and beside(path.parent, file) for lang, file in config.models.items()
            },
            lexicons={
                lang: file and beside(path.parent, file) for lang, file in config.lexicons.items()
            },
        )


def _check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        like = [name for name in available_timezones() if name.lower().endswith(zone.lower())]
        example = min(like, key=len, default="Europe/London")
        raise MoodwatchError(f"unknown time zone {zone!r}: use a name such as {example}") from None
