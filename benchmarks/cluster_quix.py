"""The same job in Quix Streams, which writes to Redis once a checkpoint.

It scores with VADER or, given `lstm`, with our scorer, a checkpoint's posts at a time.
"""

import os
import sys
from collections import Counter

from quixstreams import Application
from quixstreams.sinks import BatchingSink
from redis import Redis
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

name = os.environ["TOPIC"]
store, vader = Redis.from_url(os.environ["REDIS"]), SentimentIntensityAnalyzer()


def moods(texts):
    if "lstm" not in sys.argv:
        return [vader.polarity_scores(text)["compound"] for text in texts]
    import moodwatch

    scores = moodwatch.score(texts, "en")
    return (scores["positive"] - scores["negative"]).tolist()


class Tallies(BatchingSink):
    def write(self, batch):
        posts, mood = Counter(), Counter()
        days, texts = zip(*(item.value for item in batch), strict=True)
        for day, score in zip(days, moods(list(texts)), strict=True):
            posts[day] += 1
            mood[day] += score
        update = store.pipeline(transaction=False)
        for day in posts:
            update.hincrby(f"{name}:posts", day, posts[day])
            update.hincrbyfloat(f"{name}:mood", day, mood[day])
        update.execute()


app = Application(
    os.environ["KAFKA"],
    consumer_group=f"{name}.quix",
    auto_offset_reset="earliest",
    commit_interval=1,
    loglevel="ERROR",
)
posts = app.dataframe(app.topic(name))
posts.apply(lambda post: (post["time"][:10], post["text"])).sink(Tallies())
app.run()
