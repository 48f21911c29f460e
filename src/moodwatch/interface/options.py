"""Flags that several commands share. Each overrides the setting of the same name."""

from collections.abc import Callable
from datetime import date, datetime
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from moodwatch.config import Config

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _combine(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def pairs(flag: str, name: str, metavar: str, summary: str, *, commas: bool = False) -> Decorator:
    """A repeatable `NAME=VALUE` flag, given to the command as a dictionary."""

    def collect(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
        found: dict[str, str] = {}
        for pair in (part for it in values for part in (it.split(",") if commas else [it])):
            key, equals, value = (part.strip() for part in pair.partition("="))
            if not (key and equals):
                raise click.ClickException(f"{flag} takes {metavar}, not {pair!r}")
            if found.setdefault(key, value) != value:
                raise click.ClickException(f"{flag} gives '{key}' twice")
        return found

    return click.option(flag, name, multiple=True, metavar=metavar, callback=collect, help=summary)


def day(*names: str, summary: str) -> Decorator:
    """A flag that takes a date."""

    def to_date(
        context: click.Context, option: click.Parameter, value: datetime | None
    ) -> date | None:
        return value and value.date()

    kind = click.DateTime(["%Y-%m-%d"])
    return click.option(*names, type=kind, metavar="DAY", callback=to_date, help=summary)


def _flag(name: str, summary: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=summary)


place = _combine(
    click.option("--data", metavar="DIR", help="The embedded store.  [default: moodwatch-data]"),
    click.option("--config", "config_file", metavar="FILE", help="A TOML file of settings."),
)
days = _combine(
    day("--from", "first", summary="The first day, as 2024-03-01."),
    day("--to", "last", summary="The last day."),
)
measuring = _combine(
    pairs(
        "--topic", "topics", "NAME=QUERY", "A topic; repeatable. A new store with none has: all."
    ),
    click.option("--keep", metavar="QUERY", help="Keep only the posts that match, from now on."),
    click.option("--timezone", metavar="ZONE", help="Whose days to count.  [default: UTC]"),
    _flag("--match-case", "Tell upper case from lower in queries."),
    _flag("--match-accents", "Tell accented letters from plain in queries."),
    click.option(
        "--reposts-in-mood/--no-reposts-in-mood",
        default=None,
        help="Let reposts count in mood, as well as in volume.",
    ),
    click.option(
        "--min-posts", type=click.IntRange(1), help="Fewer make a day thin.  [default: 40]"
    ),
    pairs("--model", "models", "LANG=FILE", "Your own sentiment model."),
    pairs("--lexicon", "lexicons", "LANG=FILE", "Your own word list, for lexicon_mood."),
)
tables = _combine(
    pairs(
        "--columns", "columns", "ROLE=NAME,...", "Name columns: text=body,time=sent.", commas=True
    ),
    click.option("--encoding", metavar="NAME", help="The files' encoding, if not Unicode."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2024."),
)
reading = _combine(
    click.option("--lang", metavar="CODE", help="The language of posts that state none."),
    tables,
    click.option(
        "--carry",
        multiple=True,
        metavar="COLUMN,...",
        callback=lambda _, __, values: (
            [name.strip() for name in ",".join(values).split(",") if name.strip()] or None
        ),
        help="Keep these columns with each post, as they are.",
    ),
    click.option("--input-timezone", metavar="ZONE", help="The zone of times that state none."),
    _flag("--keep-handles", "Store real account names instead of pseudonyms."),
)
emotions = pairs("--emotions", "emotions", "LANG=FILE", "Your NRC EmoLex, in place of the model.")
since = click.option(
    "--since",
    "live__since",
    metavar="LENGTH",
    help="How much of Bluesky's past a new store starts with; 0 for none.  [default: 36h]",
)
sensitivity = click.option(
    "--false-alerts",
    "alerts__false_alerts_per_year",
    type=click.FloatRange(0, 365, min_open=True),
    metavar="N",
    help="False alerts to expect in a year, over all series.  [default: 2]",
)


def _overridden(config: "Config", name: str, value: Any) -> "Config":
    """A flag named `table__key` sets a key of a table; a dictionary adds to the file's."""
    from msgspec.structs import replace

    name, _, key = name.partition("__")
    earlier = getattr(config, name)
    if key:
        value = replace(earlier, **{key: value})
    if not isinstance(value, dict):
        return config.replace(**{name: value})
    standing = config.standing - {f"{name}.{entry}" for entry in value}
    return config.replace(**{name: earlier | value}, standing=standing)


def configured(*groups: Decorator) -> Decorator:
    """Give a command `--data`, `--config` and these groups of flags, as one first argument."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        names = {str(option.name) for option in click.command()(flags(lambda: None)).params}

        @wraps(command)
        def with_config(**arguments: Any) -> Any:
            from moodwatch.config import Config

            # `--data` and `--config` may also come before the command's name.
            given = dict(click.get_current_context().find_root().params)
            given |= {name: it for name in names if (it := arguments.pop(name)) is not None}
            file = given.pop("config_file", None)
            config = Config.load(file) if file else Config()
            for name, value in given.items():
                config = config if value is None else _overridden(config, name, value)
            return command(config, **arguments)

        return flags(with_config)

    flags = _combine(*groups, place)
    return decorate
