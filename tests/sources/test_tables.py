import bz2
import csv
import gzip
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import make_posts, read_batch, write_posts

from moodwatch import MoodwatchError
from moodwatch.sources import blocks

POSTS = make_posts(30)
POSTS[3]["text"] = 'caffè, "quoted";\nand a second line'
POSTS[4]["text"] = "però"
HEADER = "id,time,text\n"
WHEN = "2024-03-01T10:00:00Z"


@pytest.fixture
def clean(tmp_path):
    return write_posts(tmp_path / "clean.csv", POSTS, lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="posts.csv", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_batch(path, **options)

    return read_text


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_separators_and_encodings(tmp_path, clean, separator, encoding):
    saved = write_posts(tmp_path / "saved.txt", POSTS, encoding, delimiter=separator)
    assert read_batch(saved).posts.equals(read_batch(clean).posts)


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"\r").replace(b"\rand", b"\nand"),
        lambda data: data.rstrip(),
        lambda data: b"Posts about rent\n\nExported in March,,\n" + data + b"\n,,,,\n\n",
        lambda data: b"sep=,\n" + data,
        lambda data: data.replace(b"id,time,text,author", b"Tweet ID, Created At ,TEXT,UserName"),
        lambda data: data.replace(b",\n", b"\n").replace(b"North\n", b"North,,\n"),
    ],
)
def test_a_file_as_people_save_it(clean, read, change):
    batch = read(change(clean.read_bytes()))
    assert batch.posts.equals(read_batch(clean).posts)
    assert batch.account.read == 0


def test_json_lines_equal_the_table(clean, read):
    lines = "\n".join(json.dumps(post | {"id": int(post["id"])}) for post in POSTS)
    assert read(lines, "posts.jsonl").posts.equals(read_batch(clean).posts)


def test_nested_keys_can_be_named(read):
    line = json.dumps({"a": {"b": "hello"}, "time": WHEN, "user": {"screen_name": "Ann"}})
    posts = read(line, columns={"text": "a.b"}).posts
    assert posts.select("text", "author").row(0) == ("hello", "ann")


cells = st.text('ab ,;\t"\n\\é😀', min_size=1, max_size=12).filter(str.strip)


@given(st.lists(cells, min_size=1, max_size=20), st.integers(1, 80), st.booleans())
def test_any_text_survives_any_block_size(tmp_path, monkeypatch, texts, size, quote_all):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    posts = [{"text": text, "time": WHEN, "other": text} for text in texts]
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    batch = read_batch(write_posts(tmp_path / "any.csv", posts, quoting=quoting))
    assert batch.posts["text"].to_list() == [text.strip() for text in texts]


@given(st.binary(max_size=60) | st.text(',"\n\rab', max_size=60).map(str.encode))
def test_damage_costs_only_its_own_rows(read, junk):
    good = f'1,{WHEN},"kept, é"\n' * 70
    batch = read(f"{HEADER}{good}".encode() + junk + f"\n{good}".encode())
    assert batch.posts["text"].to_list().count("kept, é") == 140


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (f"2,{WHEN},one, two", "more cells"),
        (f'2,{WHEN},"never closed', "never closed"),
        ("2,stray words", "no text"),
        ("2,,text", "no time"),
        ("2,yesterday,text", "unreadable"),
        ("2,2091-01-01,text", "future"),
        ("2,1970-01-01,text", "before 1980"),
        (f"2,{WHEN},{'x' * 100_001}", "longer than 100,000"),
        (f"2,{WHEN},bad \udcff byte", "not UTF-8"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_kept_with_its_line_and_reason(read, row, reason):
    text = f'{HEADER}1,{WHEN},"two\nlines"\n{row}\n3,{WHEN},"last"\n'
    batch = read(text.encode(errors="surrogateescape"))
    assert batch.posts["id"].to_list() == ["1", "3"]
    ((line, why, raw),) = batch.rejected.rows()
    assert (line, reason in why, raw[:2]) == (4, True, "2,")


def test_bad_json_lines_are_rejected_one_by_one(read):
    good = json.dumps({"time": WHEN, "text": "fine"})
    batch = read("\n".join([good, '{"text": "cut', "[1]", "", '{"a":' * 100_000, "{}", good]))
    assert batch.posts.height == 2
    assert batch.rejected["line"].to_list() == [2, 3, 5, 6]


@pytest.mark.parametrize("line", [f"1,{WHEN},fine\n", f'{{"time":"{WHEN}","text":"fine"}}\n'])
def test_an_endless_line_is_skipped(read, monkeypatch, line):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200)
    monkeypatch.setattr(blocks, "MAX_LINE_BYTES", 500)
    header = HEADER * line.startswith("1")
    batch = read(f"{header}{line}{'x' * 5000}\n{line}")
    assert batch.posts.height == 2
    assert batch.rejected.row(0)[:2] == (2 + bool(header), blocks.TOO_LONG)


def test_unquoted_tab_separated_text_keeps_its_quotes(read):
    texts = ['"Hello" she said', '"opens', 'closes"', 'six " tall']
    batch = read("time\ttext\n" + "".join(f"{WHEN}\t{text}\n" for text in texts))
    assert batch.posts["text"].to_list() == texts


def test_a_repeated_header_is_not_a_post(read):
    batch = read(f"{HEADER}1,{WHEN},a\n{HEADER}2,{WHEN},b\n")
    assert (batch.posts.height, batch.account.not_a_post) == (2, 1)


def test_another_encoding_must_be_named(clean, read):
    legacy = clean.read_text().encode("cp1252")
    with pytest.raises(MoodwatchError, match="--encoding"):
        read(legacy)
    assert read(legacy, encoding="cp1252").posts.equals(read_batch(clean).posts)


@pytest.mark.parametrize(
    ("ids", "texts", "distinct"),
    [
        (["1712345678901234567", "1712345678901234568", ""], "aaa", 3),
        (["1712345678901234567", "1712345678901234567"], "ab", 1),
        (["1.71235E+18", "1.71235E+18", "1.71235E+18"], "aba", 2),
        (["1712345678901230000", "1712345678901230000"], "ab", 2),
        (["7", "7", "7"], "aba", 2),
        (["", ""], "aa", 1),
    ],
)
def test_when_two_rows_are_one_post(read, ids, texts, distinct):
    rows = "".join(f"{id},{WHEN},{text}\n" for id, text in zip(ids, texts, strict=True))
    posts = read(HEADER + rows).posts
    assert posts["key"].n_unique() == distinct
    assert posts["id"].fill_null("").to_list() == ids
