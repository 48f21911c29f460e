"""Reading raw Twitter v1.1 and Jetstream JSON, against a `json.loads` loop for the same fields."""

import gzip
import json
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from common import data_folder

from moodwatch.sources.columns import post_roles
from moodwatch.sources.files import InputFile

FILE_BYTES = 60 << 20


def tweet_fields(tweet):
    if "delete" in tweet:
        return {"deleted_post": tweet["delete"]["status"]["id_str"]}

    def whole(tweet):
        return tweet["extended_tweet"]["full_text"] if "extended_tweet" in tweet else tweet["text"]

    original, place, point = tweet.get("retweeted_status"), tweet["place"], tweet["coordinates"]
    source = original and original["user"]["screen_name"]
    return {
        "id": tweet["id_str"],
        "time": tweet["created_at"],
        "text": f"RT @{source}: {whole(original)}" if original else whole(tweet),
        "author": tweet["user"]["screen_name"],
        "lang": tweet["lang"],
        "reply_to": tweet["in_reply_to_screen_name"],
        "repost_of": source,
        "coordinates": point and ",".join(map(str, point["coordinates"])),
        "place": place and place["full_name"],
        "country_code": place and place["country_code"],
        "profile": tweet["user"]["location"],
    }


def with_links(record):
    text = record["text"].encode()
    for facet in sorted(record.get("facets") or (), key=lambda facet: -facet["index"]["byteStart"]):
        start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
        link = facet["features"][0].get("uri")
        if link and b"." in text[start:end] and b" " not in text[start:end]:
            text = text[:start] + link.encode() + text[end:]
    return text.decode()


def event_fields(event):
    commit = event.get("commit")
    if not commit or commit["collection"] != "app.bsky.feed.post":
        return None
    uri = f"at://{event['did']}/app.bsky.feed.post/{commit['rkey']}"
    if commit["operation"] == "delete":
        return {"deleted_post": uri}
    record = commit["record"]
    if event["time_us"] / 1e6 - datetime.fromisoformat(record["createdAt"]).timestamp() > 86_400:
        return None
    return {
        "id": uri,
        "time": str(event["time_us"]),
        "text": with_links(record) + "".join(f" #{tag}" for tag in record.get("tags", ())),
        "author": event["did"],
        "lang": ",".join(record.get("langs") or ()),
        "reply_to": record["reply"]["parent"]["uri"].split("/")[2] if "reply" in record else None,
    }


def by_loop(path, fields):
    with path.open(encoding="utf-8") as file:
        rows = [fields(json.loads(line)) for line in file]
    return lambda: [row["text"] for row in rows if row and row.get("text")]


def by_moodwatch(path, _):
    tables = [rows.table for rows in InputFile(path).rows(post_roles({}))]
    return lambda: pl.concat(tables, how="diagonal")["text"].drop_nulls().to_list()


def compare(name, sample, fields, path):
    copies = FILE_BYTES // sum(map(len, sample))
    path.write_bytes(b"".join(sample) * copies)
    best, texts = {}, {}
    for reader in [by_loop, by_moodwatch] * 3:
        began = time.process_time()
        result = reader(path, fields)
        best[reader] = min(best.get(reader, 1e9), time.process_time() - began)
        texts[reader] = hash(tuple(result()))
        del result
    assert texts[by_loop] == texts[by_moodwatch]
    theirs, ours = (len(sample) * copies / best[it] for it in (by_loop, by_moodwatch))
    print(f"{name}: {ours:,.0f} lines a CPU-second against {theirs:,.0f}: {ours / theirs:.1f}x")


def main():
    formats = data_folder(__doc__) / "formats"
    tweets = gzip.decompress((formats / "twitter_v1/30.first1000.jsonl.gz").read_bytes())
    events = (formats / "bluesky/expected_v1.jsonl").read_bytes().splitlines(keepends=True)
    posts = [line for line in events if b'"collection":"app.bsky.feed.post"' in line]
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "posts.jsonl")
        compare("Twitter v1.1 stream", tweets.splitlines(keepends=True), tweet_fields, path)
        compare("Jetstream, every collection", events, event_fields, path)
        compare("Jetstream, posts only", posts, event_fields, path)


if __name__ == "__main__":
    main()
