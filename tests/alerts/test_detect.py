from datetime import timedelta

import pytest
from alerts.days import FIRST

import moodwatch as mw


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1 217", "1\u00a0217\u00a0000"], [1217, 1217000]),
        (["1.217", "1.217.000"], [1217, 1217000]),
        (["1.217", "3,5"], [1217, 3.5]),
        (["1.217", "3.5"], [1.217, 3.5]),
        (["1.217", "980"], None),
    ],
)
def test_detect_never_guesses_at_thousands(tmp_path, written, values):
    file = tmp_path / "a.csv"
    file.write_text("day;value\n2024-03-01;{}\n2024-03-02;{}\n".format(*written), "utf-8")
    if values:
        assert mw.detect(file)["value"].tolist() == values
    else:
        with pytest.raises(mw.MoodwatchError, match="thousands or decimals"):
            mw.detect(file)


def test_detect_reads_a_series_as_it_was_typed(tmp_path, cli):
    rows = [f"{FIRST + timedelta(n):%d.%m.%Y};{'' if n == 20 else 100 + n % 5}" for n in range(25)]
    (tmp_path / "a.csv").write_text("\n".join(["Day;Posts", "30.03.2024;300", *rows]))
    table = cli("detect", tmp_path / "a.csv", "--kind", "count").table
    assert table.columns == ["day", "value", "expected", "score", "alert"]
    assert table.filter(alert="1").select("day", "value").rows() == [("2024-03-30", "300")]
    assert table.select("value", "score", "alert").row(20) == (None, None, "0")
    eager = cli("detect", tmp_path / "a.csv", "--false-alerts", 300).table
    assert eager.filter(alert="1").height > 5
