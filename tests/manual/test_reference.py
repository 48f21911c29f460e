"""The manual cannot drift from the product. `UPDATE_DOCS=1` rewrites the generated page."""

import os
import re
import shlex

import click
import msgspec
from manual.pages import ROOT, each_page, examples

import moodwatch
from moodwatch.section import Section
from moodwatch.services.cli import main


def contexts(command=main, name="moodwatch", parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield context
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from contexts(child, name, context)


def test_the_command_reference_is_current():
    sections = (f"## {own.command_path}\n\n```\n{own.get_help()}\n```\n" for own in contexts())
    text = "\n".join(["# Commands\n\nThis page is what `--help` prints.\n", *sections])
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / "docs/commands.md").write_text(text)
    assert (ROOT / "docs/commands.md").read_text() == text


def test_every_setting_is_described():
    overview = (ROOT / "docs/configuration.md").read_text()
    for name, value in msgspec.structs.asdict(moodwatch.Config()).items():
        if isinstance(value, Section):
            page = (
                ROOT / "docs" / re.search(rf"`\[{name}\]` \|.*\((.*)\)", overview)[1]
            ).read_text()
            assert [key for key in value.__struct_fields__ if key not in page] == [], name
        else:
            assert f"`{name}`" in overview


def test_every_name_of_the_python_api_loads():
    assert all(getattr(moodwatch, name).__doc__ for name in moodwatch.__all__)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings]


@each_page
def test_example_configurations_load(page, tmp_path):
    for example in examples(page, "toml"):
        (tmp_path / "example.toml").write_text(example)
        moodwatch.Config.load(tmp_path / "example.toml")


@each_page
def test_commands_in_running_text_have_real_names_and_flags(page):
    commands = {context.command_path: context.command for context in contexts()}
    for line in re.findall(r"`(moodwatch [a-z][^`]*)`", page.read_text()):
        words = shlex.split(line)
        command = commands.get(" ".join(words[:3])) or commands[" ".join(words[:2])]
        known = {flag for own in command.params for flag in (*own.opts, *own.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line
