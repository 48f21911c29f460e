import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from payloads import lines, tweet_v1
from samples import make_posts, read_batch, write_posts

import moodwatch
from moodwatch import Config, MoodwatchError
from moodwatch.config.places import Places, Polygons
from moodwatch.sources import towns
from moodwatch.sources.places import Locator, shapes

TURIN, PARIS = "7.69,45.07", "2.35,48.86"


def locate(places=None, **fields):
    table = pl.DataFrame([{"region": None} | fields]).cast(pl.String)
    return Locator(places or Places()).locate(table).row(0)


@pytest.mark.parametrize(
    ("profile", "regions"),
    [
        ("Turin area", ["Italy"]),
        ("Paris, Texas", ["Texas", "United States"]),
        ("Georgia", []),
        ("Paris", ["France"]),
        ("Atlanta, Georgia", ["Georgia (US state)", "United States"]),
        ("Tbilisi, Georgia", ["Georgia"]),
        ("Georgia, USA", ["Georgia (US state)", "United States"]),
        ("London, Ontario", ["Canada"]),
        ("Camden, London", ["United Kingdom"]),
        ("Melbourne, Victoria", ["Australia"]),
        ("Reigate, Surrey", ["United Kingdom"]),
        ("Philadelphia", ["Pennsylvania", "United States"]),
        ("austin tx", ["Texas", "United States"]),
        ("Berlin, DE", ["Germany"]),
        ("Torino, Piemonte 🇮🇹", ["Italy"]),
        ("MÜNCHEN", ["Germany"]),
        ("東京", ["Japan"]),
        ("Trinidad and Tobago", ["Trinidad and Tobago"]),
        ("New Mexico", ["New Mexico", "United States"]),
        ("Washington, D.C.", ["District of Columbia", "United States"]),
        ("Washington", ["United States"]),
        ("Chicago / Seattle", ["United States"]),
        ("London | New York", []),
        ("London, Paris", []),
        ("Birmingham", []),
        ("Paradise", []),
        ("somewhere, or", []),
        ("she/her", []),
    ],
)
def test_profiles(profile, regions):
    assert locate(Places(us_states=True), profile=profile) == (
        regions,
        "profile" if regions else None,
    )


def test_the_first_field_that_says_anything_decides():
    fields = {"region": "North", "coordinates": TURIN, "place": "Lyon, France", "profile": "Tokyo"}
    for field, region in zip(list(fields), ["North", "Italy", "France", "Japan"], strict=True):
        assert locate(**fields) == ([region], field)
        fields[field] = None
    assert locate(Places(profiles=False), profile="Tokyo") == ([], None)
    assert locate(latitude="45,07", longitude="7,69") == (["Italy"], "coordinates")
    assert locate(coordinates="0,0", country_code="fr") == (["France"], "place")
    assert locate(coordinates="-40,30", profile="Tokyo") == ([], None)
    assert locate(coordinates="nonsense", latitude="200") == ([], None)


def test_a_tweets_own_fields(tmp_path):
    tweets = [
        tweet_v1(1, "a", coordinates={"type": "Point", "coordinates": [7.69, 45.07]}),
        tweet_v1(2, "b"),
        tweet_v1(3, "c", place={"full_name": "Birmingham, England", "country_code": "GB"}),
    ]
    (path := tmp_path / "posts.jsonl").write_text(lines(*tweets))
    assert read_batch(path).posts["regions"].to_list() == [["Italy"], [], ["United Kingdom"]]


def square(name, west, south, size, *holes):
    ring = [
        [west + size * x, south + size * y] for x, y in [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
    ]
    geometry = {"type": "Polygon", "coordinates": [ring, *holes]}
    return {"type": "Feature", "properties": {"NUTS": name}, "geometry": geometry}


def outlines(tmp_path, *features):
    (file := tmp_path / "nuts.json").write_text(json.dumps({"features": features}))
    return (Polygons(str(file), "NUTS"),)


def test_nested_polygons_and_boxes(tmp_path):
    hole = square("", 8, 44, 0.5)["geometry"]["coordinates"][0]
    polygons = outlines(
        tmp_path,
        square("Northwest", 6, 43, 4, hole),
        square("Turin", 7, 45, 1),
        square("Turin", 7, 45, 0.9),
    )
    places = Places(polygons=polygons, boxes={"Pacific": (170, -30, -170, 0)})
    assert locate(places, coordinates=TURIN)[0] == ["Turin", "Northwest", "Italy"]
    assert locate(places, profile="Torino") == (["Turin", "Northwest", "Italy"], "profile")
    assert locate(places, profile="Italia")[0] == ["Italy"]
    assert locate(places, coordinates="8.2,44.2")[0] == ["Italy"]
    assert locate(places, coordinates="-175,-5")[0] == ["Pacific"]
    kinds = {it["properties"]["name"]: it["geometry"]["type"] for it in shapes(places)["features"]}
    assert [kinds.get(name) for name in ("Turin", "Pacific", "Italy")] == [
        "Polygon",
        "MultiPolygon",
        None,
    ]


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (square("Metres", 4_000_000, 2_000_000, 1000), "EPSG:4326"),
        (square("", 1, 1, 1) | {"properties": {"NAME": "x"}}, "one of id, NAME"),
        (square("Broken", 1, 1, 1) | {"geometry": {"type": "Polygon"}}, "not GeoJSON"),
    ],
)
def test_bad_polygons_are_explained(tmp_path, feature, message):
    with pytest.raises(MoodwatchError, match=message):
        Locator(Places(polygons=outlines(tmp_path, feature)))


def test_changed_places_read_a_file_anew(config, tmp_path):
    posts = [{"time": "2024-03-01", "text": "hello", "coordinates": it} for it in (TURIN, PARIS)]
    file = write_posts(tmp_path / "posts.csv", posts)
    for name in ("Old", "New"):
        outlines(tmp_path, square(name, 7, 45, 1))
        (settings := tmp_path / "settings.toml").write_text(
            '[places]\ncountries = false\npolygons = [{file = "nuts.json", name = "NUTS"}]'
        )
        moodwatch.run(file, config.replace(places=Config.load(settings).places))
        index = moodwatch.export_index(config)
        assert list(index.region[index.posts > 0]) == ["all", name]


def test_the_nearest_town_is_the_nearest():
    rng = np.random.default_rng(0)
    points = pl.DataFrame(
        {"longitude": rng.uniform(-180, 180, 150), "latitude": rng.uniform(-60, 70, 150)}
    )
    lon, lat = np.radians(towns.towns().select("longitude", "latitude").to_numpy().T)
    expected = []
    for x, y in np.radians(points.to_numpy()):
        km = 6371 * np.arccos(np.sin(y) * np.sin(lat) + np.cos(y) * np.cos(lat) * np.cos(lon - x))
        expected.append(towns.towns()["country"][int(km.argmin())] if km.min() < 200 else None)
    assert towns.nearest_towns(points)["country"].to_list() == expected
    assert len(set(expected)) > 10


def test_a_plain_file_loads_nothing_for_places_or_languages(tmp_path):
    file = write_posts(tmp_path / "posts.csv", make_posts(5))
    script = (
        f"import sys, moodwatch; moodwatch.run({str(file)!r}, moodwatch.Config(lang='en'));"
        "print({'shapely', 'fasttext', 'httpx', 'moodwatch.sources.gazetteer'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"set()"
