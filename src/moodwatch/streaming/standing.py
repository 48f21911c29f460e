"""Which settings apply to a store: a standing one only when it has changed since it last did."""

import logging
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moodwatch.config import REMEMBERED, Config
from moodwatch.errors import MoodwatchError
from moodwatch.storage.definitions import (
    Definitions,
    Filter,
    Keep,
    current_definitions,
    spelt,
)
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.queries import make_filter, stated_keep
from moodwatch.streaming.scoring import fingerprint

# By name: a fingerprint of each standing setting, as it was when it last applied.
_APPLIED = Records("definitions/applied", str)
Queries = dict[str, tuple[Filter, Keep]]  # By topic: its query, and the filter that it is within.
log = logging.getLogger(__name__)


def wanted_settings(workspace: Workspace, config: Config) -> Definitions:
    """The store's definitions with the settings that `define` would give them, and its topics."""
    old = current_definitions(workspace.store)
    return with_settings(old, config, due_settings(workspace, config))


def check_agreement(workspace: Workspace) -> None:
    """Refuse settings under which one worker would count otherwise than the rest."""
    if not _APPLIED.all(workspace.store):
        return
    old, new = current_definitions(workspace.store), wanted_settings(workspace, workspace.config)
    for name in ("keep", "timezone", "reposts_in_mood"):
        ours, stored = getattr(new, name), getattr(old, name)
        if name == "keep":
            ours, stored = spelt(ours) or "*", spelt(stored) or "*"
        if ours != stored:
            raise MoodwatchError(
                f"{name} is {ours!r} in these settings and {stored!r} in the store: correct it, "
                "or change the store with `moodwatch topics --config FILE`"
            )


def _stated(workspace: Workspace, config: Config) -> dict[str, Any]:
    """The settings that are given, by their names in `Config.standing`, as the store has them."""
    pseudonyms = workspace.pseudonyms()
    stated = {name: value for name in REMEMBERED if (value := getattr(config, name)) is not None}
    if config.keep is not None:
        stated["keep"] = stated_keep(config, pseudonyms) if config.keep.strip() else None
    for name, query in config.topics.items():
        stated[f"topics.{name}"] = make_filter(query, config, pseudonyms)
    return stated


def note_applied(workspace: Workspace, config: Config, change: Change, *, collecting: bool) -> None:
    """Add to a change that the standing settings have been applied."""
    for name, value in _stated(workspace, config).items():
        if name in config.standing:
            _APPLIED.put(change, name, fingerprint(value))
    if collecting:
        _APPLIED.put(change, "", "")  # From now on, the store has settings to disagree with.


def due_settings(workspace: Workspace, config: Config) -> dict[str, Any]:
    """The settings that apply now, by their names in `Config.standing`."""
    applied = _APPLIED.all(workspace.store)
    return {
        name: value
        for name, value in _stated(workspace, config).items()
        if name not in config.standing or applied.get(name) != fingerprint(value)
    }


def report_kept(workspace: Workspace, config: Config, new: Definitions, queries: Queries) -> None:
    """Say where the store's choice stands against, or in the absence of, these settings."""
    stated = _stated(workspace, config)
    for name in config.topics:
        if name not in queries:
            log.info("'%s' stays dropped: `moodwatch topics --history` can restore it.", name)
        elif queries[name][0] != stated[f"topics.{name}"]:
            log.info(
                "'%s' keeps the query that was saved later, %r: `moodwatch topics` changes it.",
                *(name, queries[name][0].text),
            )
    if new.keep and new.keep != stated.get("keep"):
        log.info("The store keeps only %r: `--keep '*'` keeps everything.", spelt(new.keep))
    for name in REMEMBERED:
        if stated.get(name, value := getattr(new, name)) != value:
            log.info("%s stays %r, as it was set later.", name, value)


def with_settings(definitions: Definitions, config: Config, due: dict[str, Any]) -> Definitions:
    """The definitions with the due settings, but for the topics."""

    def files(earlier: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        located = {lang: file and str(Path(file).resolve()) for lang, file in given.items()}
        return {lang: file for lang, file in (earlier | located).items() if file}

    return replace(
        definitions,
        models=files(definitions.models, config.models),
        lexicons=files(definitions.lexicons, config.lexicons),
        **{name: due[name] for name in (*REMEMBERED, "keep") if name in due},
    )
