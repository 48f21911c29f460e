import gzip

import pandas as pd
import pytest

from moodwatch.analyses.superdiversity.rates import read_rates
from moodwatch.analyses.superdiversity.valence import read_valences, swear_words
from moodwatch.errors import MoodwatchError

SENTIWORDNET = """# SentiWordNet, in its layout, with invented rows
#
# POS\tID\tPosScore\tNegScore\tSynsetTerms\tGloss
a\t00000001\t0.75\t0\tkind#1 warm#2\tgentle; "a kind word
a\t00000002\t0\t0\twarm#1\tof heat
n\t00000003\t0\t0.5\tgloom#1\tdarkness
n\t00000004\t0\t0\ttable#1 chair#1\tfurniture
r\t00000005\t1\t0\tgladly#1\twith joy
\t\t\t\t#\t
"""


@pytest.fixture
def file(tmp_path):
    def write(contents):
        path = tmp_path / "table.txt"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.mark.parametrize(
    "contents",
    [
        "Description,Word No.,Valence Mean,Valence SD\ncafé,1,8.0,1\nnull,2,2.0,1\n",
        "Word\tWdnum\tValMn\tValSD\ncafé\t1\t8\t1\nnull\t2\t2\t1\n",
        gzip.compress(",Word,V.Mean.Sum,V.Mean.M\n1,café,8,3\n2,null,2,3\n".encode(), mtime=0),
        "Eng_Word;Ita_Word;M_Val;SD_Val\ncoffee;café;8,0;1\nvoid;null;2,0;1\n",
        "ITALIAN\tENGLISH\tITALIAN_VALENCE_ALL_MEAN\ncafé\tcoffee\t8\nnull\tvoid\t2\n",
        ",Word,ValenceMean,ValenceSD,,\r\n1,café,8,1,,\r\n2,null,2,1,,\r\n,,,,,\r\n",
        "word,valence\ncafé,8\nnull,2\n".encode("utf-16"),
    ],
)
def test_published_norms_keep_their_ratings(file, contents):
    assert read_valences(file(contents)).rows() == [("café", 8), ("null", 2)]


@pytest.mark.parametrize(
    ("contents", "valences"),
    [("good\t2\nbad\t-4\n", [7.5, 0]), ("word,valence\na,0.25\nb,0.75\n", [0, 10])],
)
def test_other_scales_become_0_to_10(file, contents, valences):
    assert read_valences(file(contents))["valence"].to_list() == valences


def test_norms_in_another_encoding_need_its_name(file):
    path = file("Word,ValenceMean\ncafé,8\nnull,2\n".encode("latin-1"))
    with pytest.raises(MoodwatchError, match="--encoding"):
        read_valences(path)
    assert read_valences(path, "latin-1").rows() == [("café", 8), ("null", 2)]


def test_the_italian_norms_are_read_from_their_workbook(tmp_path):
    norms = pd.DataFrame({"Eng_Word": ["coffee"], "Ita_Word": ["caffè"], "M_Val": [7.5]})
    norms.to_excel(tmp_path / "norms.xlsx", index=False)
    assert read_valences(tmp_path / "norms.xlsx").rows() == [("caffè", 7.5)]


def test_sentiwordnet_averages_senses_and_is_balanced_as_an_auxiliary(file):
    expected = {"kind": 8.75, "warm": 6.25, "gloom": 2.5, "table": 5, "chair": 5}
    assert dict(read_valences(file(SENTIWORDNET)).rows()) == pytest.approx(expected)
    balanced = read_valences(file(SENTIWORDNET), as_auxiliary=True)
    assert sorted(balanced["valence"]) == [2.5, 5, 8.75]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("word,valence\na,1\nb,inf\n", "line 3: the valence is not a number"),
        ("word,arousal\na,1\n", "no valence column.*call it valence"),
        ("", "empty"),
    ],
)
def test_a_bad_lexicon_is_refused(file, contents, message):
    with pytest.raises(MoodwatchError, match=message):
        read_valences(file(contents))


@pytest.mark.parametrize("lang", ["en", "it", "es", "de", "fr", "pt"])
def test_each_language_has_swear_words(lang):
    assert swear_words(lang).filter(valence=0).height > 30


def test_rates_may_have_gaps_but_not_nonsense(file):
    table = file('State,foreign,Population\n Utah ,4.5%,"3,000,000"\nMaine,NA,\n')
    assert read_rates(table, "foreign", None).rows() == [(4.5, 3e6, "utah"), (None, None, "maine")]
    for contents, message in {
        "state,foreign\na,1\n": "--rate-column NAME",
        "region,rate\na,lots\n": "line 2: the rate is not a number",
        "region,rate\na,1\nA,2\n": "line 3: the region is listed twice",
    }.items():
        with pytest.raises(MoodwatchError, match=message):
            read_rates(file(contents), None, None)


def test_a_list_with_no_header_is_read_in_the_encoding_given(tmp_path):
    (path := tmp_path / "norms.txt").write_bytes("caffè\t8\r\nmale\t2,5\t0.3\r\n".encode("cp1252"))
    assert read_valences(path, "cp1252").rows() == [("caffè", 8), ("male", 2.5)]
