import pandas as pd
from samples import make_posts

import moodwatch as mw
from moodwatch.streaming import history, recount, settle


def test_a_day_that_is_set_aside_on_disk_gets_the_same_figures(config, monkeypatch):
    posts = make_posts(900, days=2)
    posts += [post | {"id": post["id"] + "0", "author": None} for post in posts[:200]]
    config = config.replace(topics={"all": "*", "rent": "rent", "none": "unheard"})
    mw.run(pd.DataFrame(posts), config)
    monkeypatch.setattr(recount, "_IN_MEMORY", 50)
    monkeypatch.setattr(settle, "_BATCH_POSTS", 200)
    monkeypatch.setattr(history, "_SLICE_POSTS", 200)
    mw.run(pd.DataFrame(posts), spilled := config.replace(data=f"{config.data}-spilled"))
    pd.testing.assert_frame_equal(mw.export_index(spilled), mw.export_index(config))
