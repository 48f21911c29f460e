import gzip
import json
import zipfile
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from payloads import lines, tweet_v1
from samples import make_posts, read_batch, write_posts
from xopen import xopen

import moodwatch
from moodwatch import MoodwatchError
from moodwatch.sources import blocks

POSTS = make_posts(30)
POSTS[3]["text"] = 'caffè, "quoted" {[\\\nand a second line'


@pytest.fixture
def clean(tmp_path):
    return write_posts(tmp_path / "clean.csv", POSTS)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def workbook(path, posts=POSTS):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write(0, 0, "Collected in March")
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Posts about rent")
        sheet.write_row(2, 1, list(posts[0]))
        for row, post in enumerate(posts, 3):
            time = datetime.fromisoformat(post["time"]).replace(tzinfo=None)
            sheet.write_row(row, 1, (post | {"time": time}).values())


def parquet(path):
    typed = pl.col("id").cast(pl.Int64), pl.col("time").str.to_datetime(time_zone="UTC")
    pl.DataFrame(POSTS).with_columns(*typed, extra=pl.lit([1])).write_parquet(path)


def zstandard(path):
    with xopen(path, "wt", format="zst", threads=0, encoding="utf-8") as file:
        file.write(lines(*POSTS))


WRITERS = {
    "array": lambda path: path.write_text(json.dumps(POSTS)),
    "indented": lambda path: path.write_text(json.dumps(POSTS, indent=2), "utf-16"),
    "objects": lambda path: path.write_text("\n".join(json.dumps(it, indent=1) for it in POSTS)),
    "wrapped": lambda path: path.write_text(json.dumps({"count": 30, "data": POSTS}, indent=1)),
    "pages": lambda path: path.write_text(lines(POSTS[:7], [], POSTS[7:])),
    "zst": zstandard,
    "parquet": parquet,
    "xlsx": workbook,
    "zip": lambda path: zipped(
        path,
        {
            "a/1.json": json.dumps(POSTS[:9]),
            "a/2.jsonl.gz": gzip.compress(lines(*POSTS[9:]).encode()),
            "README.txt": "about",
            "__MACOSX/a/._1.json": "\0",
        },
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_form_gives_the_clean_result(tmp_path, clean, name):
    WRITERS[name](path := tmp_path / "posts")
    batch = read_batch(path)
    assert (batch.posts.rows(), batch.account.read) == (read_batch(clean).posts.rows(), 0)


@pytest.mark.parametrize("name", ["zst", "parquet", "xlsx", "zip"])
def test_a_damaged_file_gets_one_line(tmp_path, name):
    WRITERS[name](path := tmp_path / "posts")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(MoodwatchError, match=r"\A.*damaged.*\Z"):
        read_batch(path)


def test_numeric_ids_in_a_spreadsheet_are_known_to_be_ruined(tmp_path):
    workbook(path := tmp_path / "posts.xlsx", [post | {"id": int(post["id"])} for post in POSTS])
    batch = read_batch(path)
    assert batch.account.ruined_ids == batch.posts["key"].n_unique() == len(POSTS)


def test_nested_parquet_is_read_as_its_json(tmp_path):
    pl.DataFrame([tweet_v1(1, "hello")]).write_parquet(path := tmp_path / "posts")
    assert read_batch(path).posts.select("author", "text").rows() == [("ann", "hello")]


def test_only_the_tweets_of_a_personal_archive_are_read(tmp_path):
    def script(text):
        return f"window.YTD.tweets.part0 = {json.dumps([{'tweet': tweet_v1(len(text), text)}])}"

    members = {
        "tweets.js": "a",
        "tweets-part1.js": "bb",
        "deleted-tweets.js": "ccc",
        "like.js": "d",
    }
    zipped(path := tmp_path / "a.zip", {f"data/{name}": script(it) for name, it in members.items()})
    assert sorted(read_batch(path).posts["text"]) == ["a", "bb"]


def test_a_folder_with_its_notes_and_the_store_inside(config, tmp_path, clean):
    (tmp_path / "README.md").write_text("About these posts")
    for _ in range(2):
        assert moodwatch.run(tmp_path, config).account.read == len(POSTS)


def test_a_cut_array_loses_its_last_item_only(tmp_path):
    (path := tmp_path / "posts.json").write_text(json.dumps([POSTS[0], None, *POSTS[1:]])[:-20])
    batch = read_batch(path)
    assert batch.posts.height == 29
    assert batch.rejected.select("line", "reason").rows() == [
        (2, "not a JSON object"),
        (31, "not valid JSON"),
    ]


def test_deep_nesting_costs_one_row(tmp_path):
    deep = json.dumps(tweet_v1(2, "deep"))[:-1] + ', "x": ' + "[" * 10**6 + "]" * 10**6 + "}"
    (path := tmp_path / "posts.jsonl").write_text(lines(tweet_v1(1, "fine"), deep))
    assert read_batch(path).rejected["reason"].to_list() == ["the JSON is nested too deeply"]


@given(
    st.lists(
        st.text('ab ,"\n\\{}[]é😀', min_size=1, max_size=8).filter(str.strip),
        min_size=1,
        max_size=6,
    ),
    st.integers(12, 80),
    st.sampled_from([None, 0, 2]),
)
def test_any_array_survives_any_block_size(tmp_path, monkeypatch, texts, size, indent):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    posts = [
        {"time": "2024-03-01T10:00:00Z", "text": text, "more": [{"a": text}]} for text in texts
    ]
    (path := tmp_path / "any").write_text(
        json.dumps(posts, indent=indent, ensure_ascii=False), "utf-8"
    )
    assert read_batch(path, lang="en").posts["text"].to_list() == [text.strip() for text in texts]


@given(st.lists(st.binary(max_size=12) | st.just(b"\n"), max_size=20))
def test_lines_are_whole_however_the_bytes_arrive(monkeypatch, chunks):
    monkeypatch.setattr(blocks, "MAX_LINE_BYTES", 15)
    found = [
        line
        for block in blocks.whole_lines(filter(None, chunks))
        for line in ([None] if block.too_long else block.data.removesuffix(b"\n").split(b"\n"))
    ]
    data = b"".join(chunks)
    expected = data.removesuffix(b"\n").split(b"\n") if data else []
    assert len(found) == len(expected)
    assert all(
        got == line or (got is None and len(line) >= 15)
        for got, line in zip(found, expected, strict=True)
    )


def test_a_language_is_detected_only_where_none_is_given(tmp_path):
    texts = [
        "@someone the rent has gone up again https://t.co/x",
        "L'AFFITTO È AUMENTATO ANCORA, CHE VERGOGNA",
        "die Miete ist schon wieder gestiegen",
        "最近は物価が高い",
        "😀 123",
        "this says that it is French",
    ]
    stated = ["", "und", "", "", "", "fr"]
    posts = [
        {"time": "2024-03-01", "text": a, "lang": b} for a, b in zip(texts, stated, strict=True)
    ]
    path = write_posts(tmp_path / "posts.csv", posts)
    assert read_batch(path).posts["lang"].to_list() == ["en", "it", "de", "ja", None, "fr"]
    assert read_batch(path, lang="es").posts["lang"].to_list() == ["es"] * 5 + ["fr"]


def test_exported_posts_are_read_back_unchanged(cli, config, tmp_path):
    texts = ["rent is up\nagain, sadly", "=1+1", "@ann 'quoted'"]
    posts = [post | {"text": text} for post, text in zip(POSTS, texts, strict=False)]
    cli("run", write_posts(tmp_path / "posts.csv", posts), "--lang", "en")
    (export := tmp_path / "export.csv").write_bytes(cli("export", "posts").stdout_bytes)
    other = config.replace(data=str(tmp_path / "other"))
    assert moodwatch.run(export, other).account.kept == 3
    columns = ["id", "time", "author", "text", "lang"]
    first, second = (moodwatch.export_posts(it)[columns] for it in (config, other))
    assert (first.equals(second), texts[0] in set(second.text)) == (True, True)
