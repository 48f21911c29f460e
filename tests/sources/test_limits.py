"""Small files that unpack to gigabytes, read in a process whose memory and CPU time are capped."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

WHEN = "2024-03-01T10:00:00Z"
READER = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
from moodwatch import MoodwatchError
from moodwatch.sources.files import InputFile
from moodwatch.sources.posts import PostFile, Reading
from moodwatch.text.pseudonyms import Pseudonyms

for path in sorted(Path(sys.argv[1]).iterdir()):
    file = PostFile(InputFile(path), Reading("en"), Pseudonyms(None))
    try:
        file.check()
        batches = map(file.decoder.decode, file.rows())
        result = str([(batch.posts.height, *batch.rejected["reason"][:1]) for batch in batches])
    except MoodwatchError as error:
        result = str(error)
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([path.name, [result, int(peak) >> 10]]))
"""


def stray_cell(path, cell):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "text"])
        sheet.write_row(1, 0, [WHEN, "hello"])
        if cell == "format":
            sheet.write_blank("BZ1048576", None, book.add_format({"bold": True}))
        else:
            sheet.write(cell, "x")


def understated(path):
    stray_cell(path, "BZ1048576")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(b"A1:BZ1048576", b"A1:B2"))


def ods(path, last):
    """Empty rows fill the sheet, as LibreOffice writes it, but for any `last` cell."""

    def cell(text):
        return f'<table:table-cell office:value-type="string" office:string-value="{text}"/>'

    blank = '<table:table-cell table:number-columns-repeated="77"/>'
    rows = [("", cell("time") + cell("text")), ("", cell(WHEN) + cell("hello"))]
    rows += [(' table:number-rows-repeated="1048573"', blank), ("", blank + cell("x") * last)]
    body = "".join(f"<table:table-row{more}>{cells}</table:table-row>" for more, cells in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')


def repeated(path, size, rows):
    def column(value):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])

    table = pa.table({"time": column(WHEN), "text": column("a b " * (size // 4))})
    pq.write_table(table, path, compression="zstd", store_schema=False, write_statistics=False)


EMPTIES = "{}," * 5_000_000 + "{}"
POST = json.dumps({"time": WHEN, "text": "hello"}) + "\n"
CASES = {
    "stray cell": (lambda path: stray_cell(path, "BZ1048576"), "reaches to BZ1048576"),
    "stray cell, unstated": (understated, "reaches to BZ1048576"),
    "stray format": (lambda path: stray_cell(path, "format"), "[(1,)]"),
    "stray cell, ods": (lambda path: ods(path, True), "reaches to BZ1048576"),
    "blank rows, ods": (lambda path: ods(path, False), "[(1,)]"),
    "long text": (lambda path: repeated(path, 90_000, 100_000), "1,000 times its size"),
    "vast text": (lambda path: repeated(path, 20_000_000, 1000), "1,000 times its size"),
    "array": (lambda path: path.write_text(f"[{EMPTIES}]"), "rows are unusable"),
    "page": (lambda path: path.write_text(f'{{"data":[{EMPTIES}]}}'), "no text column"),
    "later line": (
        lambda path: path.write_text(f'{POST * 3}{{"data":[{EMPTIES}]}}\n'),
        "more than 1,000,000 items",
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(folder / name)
    done = subprocess.run([sys.executable, "-c", READER, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_or_read_in_little_memory(results, name):
    result, megabytes = results[name]
    assert CASES[name][1] in result
    assert megabytes < 800
