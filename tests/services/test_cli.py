import gzip
import subprocess
import sys

import pytest
from samples import make_posts, write_posts

from moodwatch import Config, MoodwatchError


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_posts(tmp_path / "posts.csv", make_posts(300))


def test_run_then_export(cli, file):
    run = cli("run", file, "--topic", "rent=rent OR landlord", "--lang", "en")
    assert "300 read = 300 kept + 0 filtered + 0 repeated + 0 rejected + 0 not a post" in run.stderr
    assert run.table.height == 5
    index = cli("export", "index").table
    assert (
        ",".join(index.columns[:8])
        == "day,topic,region,posts,mood,mood_low,mood_high,positive_share"
    )
    assert index["region"].unique(maintain_order=True).to_list() == ["all", "North", "South"]
    some = cli("export", "index", "--region", "North", "--from", "2024-03-04").table
    assert some.equals(index[8:10])
    posts = cli("export", "posts", "--topic", "rent", "--to", "2024-03-01").table
    assert str(posts.height) == index["posts"][0]


def test_standard_input(cli, file):
    assert "300 kept" in cli("run", "-", "--lang", "en", input=file.read_bytes()).stderr


def test_flags_override_the_configuration(cli, file, tmp_path):
    settings = 'lang = "en"\ntimezone = "Asia/Tokyo"\n[topics]\na = "rent"\nb = "green"\n'
    (tmp_path / "my.toml").write_text(settings)
    cli("run", file, "--config", "my.toml", "--topic", "b=trains", "--timezone", "Europe/Rome")
    assert cli("topics").table.select("topic", "query").rows() == [("a", "rent"), ("b", "trains")]
    assert cli("export", "index").table["timezone"][0] == "Europe/Rome"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: there is no such file"),
        ("empty.csv", "empty.csv: the file is empty"),
        ("cut.gz", "cut.gz: the file is damaged"),
        ("picture.png", "picture.png: "),
        ("other.csv", "no text column among 'a', 'b'"),
        ("posts.csv --columns text=body", "there is no column 'body'"),
        ("posts.csv --columns mood=text", "no role 'mood'"),
        ("posts.csv --columns time=author", "the time is unreadable: the column"),
        ("posts.csv --timezone london", "Europe/London"),
        ("posts.csv --topic all=(rent", "topic 'all': bad query at character 1"),
        ("posts.csv --topic rent", "NAME=QUERY"),
        ("posts.csv --topic all=@bbc*", "--keep-handles"),
        ("posts.csv --keep AND", "--keep: bad query"),
        ("posts.csv --lang klingon", "unknown language"),
        ("posts.csv --encoding nope", "unknown encoding"),
        ("posts.csv --lexicon en=other.csv", "no word column"),
        ("posts.csv --model en=other.csv", "other.csv"),
        ("posts.csv --config typo.toml", "timzone"),
        ("posts.csv --config newer.toml", "version 2"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, file, tmp_path, arguments, message):
    for name, data in {
        "empty.csv": b"",
        "cut.gz": gzip.compress(file.read_bytes())[:2000],
        "picture.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        "other.csv": b"a,b\n1,2\n",
        "typo.toml": b'timzone = "UTC"',
        "newer.toml": b"version = 2\nnovelty = 1",
    }.items():
        (tmp_path / name).write_bytes(data)
    cli("run", file, "--lang", "en")
    before = cli("export", "index").stdout
    (line,) = cli("run", *arguments.split(), ok=False).stderr.splitlines()
    assert message in line
    assert cli("export", "index").stdout == before


def test_export_without_a_store(cli):
    assert "there is no store" in cli("export", "index", ok=False).stderr


def test_help_loads_no_heavy_library():
    code = "import sys, moodwatch.services.cli; print({'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_preview_shows_the_first_rows_and_stores_nothing(cli, config, tmp_path):
    posts = make_posts(30)
    posts[0] |= {"text": "Rent on the trains, @ann", "time": "2024-07-01T22:30Z", "region": "Kent"}
    posts[1] |= {"time": "never"}
    topics = ["--topic", "a=rent", "--topic", "b=@ann", "--topic", "c=green"]
    file = write_posts(tmp_path / "a.csv", posts)
    shown = cli("run", file, "--preview", "--timezone", "Europe/Rome", *topics).table
    assert shown.height == 10
    assert shown.select("time", "region", "topics").row(0) == (
        "2024-07-02T00:30:00+02:00",
        "Kent",
        "a|b",
    )
    assert shown["rejected"].drop_nulls().to_list() == ["line 3: the time is unreadable"]
    assert not config.data_path.exists()


def test_a_topic_preview_foretells_the_change(cli, file):
    cli("run", file, "--topic", "a=green", "--lang", "en")
    before = cli("export", "index", "--region", "all").table
    trial = cli("topics", "--preview", 'a=(green OR rent) NOT "green pass"')
    assert cli("export", "index", "--region", "all").table.equals(before)
    cli("topics", "--topic", 'a=(green OR rent) NOT "green pass"')
    after = cli("export", "index", "--region", "all").table
    for name in ("posts", "mood", "mood_low"):
        assert trial.table[f"current_{name}"].equals(before[name])
        assert trial.table[f"proposed_{name}"].equals(after[name])
    stay, gained, lost = (file.read_text().count(it) for it in ("energy", "rent", "pass"))
    assert f"{stay} stay, {gained} gained, {lost} lost" in trial.stderr


def test_an_argument_that_the_locale_cannot_read_gets_one_line(cli, file):
    refused = cli("run", file, "--topic", "a=caf\udcc3\udca9", ok=False)
    assert "is not text in this locale" in refused.stderr


def test_an_unknown_setting_in_python_names_the_nearest():
    with pytest.raises(MoodwatchError, match="no setting 'timezones': 'timezone'"):
        Config(timezones="UTC")
