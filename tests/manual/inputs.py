"""Invented contents for the files that the manual's examples name."""

import random
import zipfile
from datetime import UTC, datetime, timedelta

import pandas as pd
from accounts import WORDS, make_accounts
from samples import FIRST_ID
from xopen import xopen

from moodwatch.sources.lexicons import read_vader

START, DAYS = datetime(2020, 3, 1, tzinfo=UTC), 40
_SIDES = [
    ["#refugeeswelcome", "#heroesact", "personas migrantes"],
    ["speaker pelosi", "illegals", "inmigración ilegal"],
]
_SUBJECTS = ["lockdown", "climate", "rent", "boris", "nhs", "economy"]
_NORMS = read_vader().filter(read_vader()["word"].str.contains("^[a-z]+$"))[::12].to_pandas()
_REGIONS = ["North", "South", "East", "West"]


def _posts(count=4000):
    rng, felt = random.Random(0), _NORMS["word"].tolist()
    rows = []
    for number in range(count):
        author = number % 200
        words = [*rng.choices(WORDS[:200], k=4), *rng.choices(felt, k=4)]
        words += [rng.choice(_SUBJECTS), rng.choice(_SIDES[author % 2])]
        rows.append(
            {
                "id": str(FIRST_ID + number),
                "time": (START + timedelta(DAYS * number / count)).isoformat(),
                "author": f"person{author}",
                "text": " ".join(words),
                "lang": "en",
                "region": _REGIONS[author % 4],
                "label": rng.choice(["negative", "neutral", "positive"]),
            }
        )
    return pd.DataFrame(rows)


POSTS = _posts()
CASES = pd.DataFrame(
    {
        "day": pd.date_range(START.date(), periods=DAYS),
        "new_cases": random.Random(0).sample(range(1000), DAYS),
    }
)


def write_inputs(folder):
    accounts = make_accounts(people=30, bots=30)
    stringency = CASES.rename(columns={"new_cases": "stringency_index"}).assign(country_code="GBR")
    congress = POSTS[["author", "text"]].assign(
        time=pd.date_range("2020-03-01", "2020-12-31", periods=len(POSTS)),
        party=["D", "R"] * (len(POSTS) // 2),
        chamber="House",
        likes=range(len(POSTS)),
    )
    tables = {
        "us_congress_2020.csv.gz": congress,
        "labels.csv": POSTS[::7],
        "posts.csv": POSTS,
        "posts/march.csv.gz": POSTS,
        "london/march.csv.gz": POSTS,
        "geotagged/march.csv": POSTS,
        "italy/parties.csv": POSTS.assign(
            time=pd.date_range("2022-07-01", "2022-12-31 23:00", periods=len(POSTS), tz=UTC)
        ),
        "mentions.csv": pd.DataFrame(
            {"time": pd.date_range(START, periods=600, freq="5min"), "value": 12}
        ),
        "collected/a.csv": POSTS[:100],
        "labelled.csv": accounts,
        "authors.csv": POSTS[["author"]][:200].assign(label=["bot", "human"] * 100),
        "anew.csv": _NORMS.assign(valence=5 + 4 * (_NORMS["positive"] - _NORMS["negative"]))[
            ["word", "valence"]
        ],
        "regions.csv": pd.DataFrame({"region": _REGIONS, "foreign_born": [1, 2, 3, 4]}),
        "phe_cases_london_boroughs.csv": CASES,
        "stringency_index.csv.gz": stringency,
    }
    for name, table in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / name, index=False)
    POSTS[100:200].to_excel(folder / "survey.xlsx", index=False)
    (folder / "pages").mkdir()
    with xopen(folder / "pages/1.jsonl.zst", "wt") as file:
        file.write(POSTS[200:300].to_json(orient="records", lines=True))
    with zipfile.ZipFile(folder / "twitter-archive.zip", "w") as archive:
        archive.writestr("more.csv", POSTS[300:400].to_csv(index=False))
