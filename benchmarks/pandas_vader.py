"""What `moodwatch run` replaces: read, de-duplicate, score with VADER, average by day."""

import argparse
import sys
import tomllib
from pathlib import Path

import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="+")
parser.add_argument("--topics", type=Path, help="a configuration whose queries are words and OR")
parser.add_argument("--detect", action="store_true", help="score only what is detected as English")
arguments = parser.parse_args()

columns = ["tweet_id", "date", "text"]
posts = pd.concat(pd.read_csv(path, usecols=columns, dtype=str) for path in arguments.files)
posts = posts.drop_duplicates("tweet_id").dropna()
if arguments.detect:
    import fasttext

    file = Path(__file__).parents[1] / "src/moodwatch/sources/data/lid.176.ftz"
    model, starts = fasttext.load_model(str(file)), posts["text"].str[:80].str.replace("\n", " ")
    posts = posts[[model.predict(text)[0] == ("__label__en",) for text in starts.str.lower()]]
vader = SentimentIntensityAnalyzer()
posts["mood"] = [vader.polarity_scores(text)["compound"] for text in posts["text"]]
posts["day"] = pd.to_datetime(posts["date"], utc=True).dt.tz_convert("Europe/London").dt.date
groups = ["day"]
if arguments.topics:
    queries = tomllib.loads(arguments.topics.read_text())["topics"]
    topic_of = {word: name for name, query in queries.items() for word in query.split(" OR ")}
    words = posts["text"].str.lower().str.findall(r"\w+")
    posts["topic"] = [list({topic_of[it] for it in each if it in topic_of}) for each in words]
    posts, groups = posts[["day", "mood", "topic"]].explode("topic"), ["topic", "day"]
posts.groupby(groups)["mood"].agg(["size", "mean"]).to_csv(sys.stdout)
