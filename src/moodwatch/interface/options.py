"""Flags that several commands share. Each overrides the setting of the same name."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from moodwatch.config import Config

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combined(*decorators: Decorator) -> Decorator:
    """Several flags as one decorator."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def pairs(flag: str, name: str, metavar: str, summary: str, *, commas: bool = False) -> Decorator:
    """A repeatable `NAME=VALUE` flag, given to the command as a dictionary."""

    def collect(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
        found: dict[str, str] = {}
        for pair in ",".join(values).split(",") if commas and values else values:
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


def comma_list(*names: str, metavar: str, summary: str) -> Decorator:
    """A repeatable flag whose values may also have commas between them."""

    def collect(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
        return [name.strip() for name in ",".join(values).split(",") if name.strip()] or None

    return click.option(*names, multiple=True, metavar=metavar, callback=collect, help=summary)


def table_reading(prefix: str, columns: str) -> Decorator:
    """The flags that say how a table is read. `columns` is the help of `--columns`."""
    orders = click.Choice(["dmy", "mdy"])
    return combined(
        pairs("--columns", f"{prefix}columns", "ROLE=NAME,...", columns, commas=True),
        click.option(
            "--encoding",
            f"{prefix}encoding",
            metavar="NAME",
            help="The files' encoding, if not Unicode.",
        ),
        click.option(
            "--date-order", f"{prefix}date_order", type=orders, help="How to read 03/04/2024."
        ),
    )


def _flag(name: str, summary: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=summary)


place = combined(
    click.option("--data", metavar="DIR", help="The embedded store.  [default: moodwatch-data]"),
    click.option("--config", "config_file", metavar="FILE", help="A TOML file of settings."),
)
days = combined(
    day("--from", "first", summary="The first day, as 2024-03-01."),
    day("--to", "last", summary="The last day."),
)
topics = click.option("--topic", "topics", multiple=True, help="Only this topic; repeatable.")
regions = click.option(
    "--region", "regions", multiple=True, help="Only this region; `all` is the total."
)
measuring = combined(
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
tables = table_reading("", "Name columns: text=body,time=sent.")
reading = combined(
    click.option("--lang", metavar="CODE", help="The language of posts that state none."),
    tables,
    comma_list(
        "--carry", metavar="COLUMN,...", summary="Keep these columns with each post, as they are."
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


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that have a value, so that the others keep a function's own defaults."""
    return {name: value for name, value in flags.items() if value is not None}


def _overridden(config: "Config", flags: dict[str, Any]) -> "Config":
    """A flag named `table__key` sets a key of a table. A dictionary adds to the file's."""
    from msgspec.structs import replace

    tables = defaultdict[str, dict[str, Any]](dict)
    for flag, value in flags.items():
        table, _, key = flag.rpartition("__")
        if isinstance(value, dict):
            value = getattr(getattr(config, table) if table else config, key) | value
        tables[table][key] = value
    changes = tables.pop("", {})
    changes |= {table: replace(getattr(config, table), **keys) for table, keys in tables.items()}
    named = {*flags, *(f"topics.{name}" for name in flags.get("topics", ()))}
    return config.replace(**changes, standing=config.standing - named)


def configured(*groups: Decorator) -> Decorator:
    """Give a command `--data`, `--config` and these groups of flags, as one first argument."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        names = {str(option.name) for option in click.command()(flags(lambda: None)).params}

        @wraps(command)
        def with_config(**arguments: Any) -> Any:
            from moodwatch.config import Config

            # `--data` and `--config` may also come before the command's name.
            settings = click.get_current_context().find_root().params
            settings = given(settings) | given({name: arguments.pop(name) for name in names})
            file = settings.pop("config_file", None)
            config = _overridden(Config.load(file) if file else Config(), settings)
            return command(config, **arguments)

        return flags(with_config)

    flags = combined(*groups, place)
    return decorate
