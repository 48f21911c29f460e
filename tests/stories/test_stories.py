"""What makes a story, and what does not."""

from datetime import timedelta

import pandas as pd
import pytest
from stories.chatter import DAY, HOUR, MINUTE, OUTAGE, START, event, ordinary

import moodwatch
from moodwatch.alerts.stories import recent
from moodwatch.storage.store import Range
from moodwatch.storage.workspace import open_workspace

NOON = START + 3 * DAY + 12 * HOUR
DAYS = ordinary(4 * DAY)


def words(stories):
    return [set(text.split()) for text in stories["words"]]


def test_ordinary_weeks_have_no_story_and_no_burst(replay):
    stories, bursts = replay(ordinary(21 * DAY))
    assert stories.empty
    assert bursts.empty


def test_one_event_is_one_story_with_its_figures(replay):
    posts = event(NOON, 60, HOUR, accounts=50)
    stories, _ = replay(DAYS, posts)
    (story,) = stories.itertuples()
    assert set(story.words.split()) >= {"blackout", "eastgate"}
    assert (story.start, story.end) == (NOON, NOON + 59 * MINUTE)
    assert NOON < story.raised <= NOON + 10 * MINUTE
    assert (story.posts, story.authors, story.nature) == (60, 50, "many voices")
    assert story.mood_low < story.mood < story.mood_high < -40
    assert set(story.examples.split()) <= {post["id"] for post in posts}


def test_two_events_at_once_are_two_stories(replay):
    cheers = ("Rovers lift trophy", "trophy for Rovers")
    stories, _ = replay(DAYS, event(NOON, 30, HOUR), event(NOON, 30, HOUR, cheers, seed=2))
    assert sorted(("blackout" in each, "trophy" in each) for each in words(stories)) == [
        (False, True),
        (True, False),
    ]


@pytest.mark.parametrize(
    ("lead", "word"),
    [("Землетрясение в Алматы", "алматы"), ("زلزال في حلب", "زلزال"), ("दिल्ली में भूकंप", "भूकंप")],
)
def test_any_language_with_spaces_needs_no_stop_list(replay, lead, word):
    stories, _ = replay(DAYS, event(NOON, 20, HOUR, [lead]))
    assert [word in each for each in words(stories)] == [True]


def test_tags_that_are_spelt_alike_are_one_story(replay):
    first = event(NOON, 20, HOUR, ["#EastgateBlackout"])
    stories, _ = replay(DAYS, first, event(NOON + HOUR / 2, 20, HOUR, ["#eastgate"], seed=2))
    assert [each >= {"#eastgate", "#eastgateblackout"} for each in words(stories)] == [True]


def test_one_loud_account_is_a_burst_and_no_story(replay):
    stories, bursts = replay(DAYS, event(NOON, accounts=1))
    assert stories.empty
    (burst,) = bursts.query("measure == 'volume'").itertuples()
    assert ("blackout" in burst.words, burst.reading) == (True, "mostly a few accounts")


def test_a_story_says_when_it_is_one_text_or_a_few_accounts(replay):
    copies = [post | {"text": "Sign the petition for Westhaven"} for post in event(NOON, 40)]
    later = NOON + 4 * HOUR
    few = event(later, 90, HOUR, accounts=3, seed=2) + event(later, 9, HOUR, seed=3)
    stories, _ = replay(DAYS, copies, few)
    assert list(stories["nature"]) == ["one copied text", "a few accounts"]


def test_a_syndicated_notice_and_a_daily_greeting_are_no_stories(replay):
    notice = [post | {"text": "Clinics open at nine"} for post in event(NOON, 12)]
    mornings = [
        event(START + DAY * n + 7 * HOUR, 25, HOUR, ["#morning"], seed=n + 2) for n in range(4)
    ]
    stories, _ = replay(DAYS, notice, *mornings)
    assert all(stories["raised"] < START + DAY)  # On the first day nobody can know.


def test_no_handle_or_text_is_stored_and_erasure_reaches_a_story(config, replay):
    config = config.replace(keep_handles=True)
    leads = [f"{lead} @gridco https://x.com/gridco/status/1" for lead in OUTAGE]
    posts = event(NOON, 30, HOUR, leads)
    before, _ = replay(DAYS, posts, settings=config)
    with open_workspace(config) as workspace:
        stored = b"".join(workspace.store.read(Range("stories/all"))[0].values())
    assert b"blackout" in stored
    assert not any(text in stored for text in (b"gridco", b"witness", b"blackout in"))

    example = before["examples"].item().split()[0]
    moodwatch.forget([post["author"] for post in posts if post["id"] == example], config)
    after = moodwatch.export_stories(config)
    assert (after["posts"].item(), after["id"].item()) == (29, before["id"].item())
    assert example not in after["examples"].item()
    moodwatch.forget([post["author"] for post in posts], config)
    assert moodwatch.export_stories(config).empty


def test_a_busy_topic_is_sampled_and_its_figures_are_estimates(replay, monkeypatch):
    monkeypatch.setattr(recent, "_BATCH_POSTS", 300)
    monkeypatch.setattr(recent, "_STEP_POSTS", 50)
    monkeypatch.setattr(recent, "_BUSY_STEP_POSTS", 50)
    stories, _ = replay(DAYS, event(NOON, 400, 10 * MINUTE))
    (story,) = stories.itertuples()
    assert story.sampled
    assert story.posts == pytest.approx(400, rel=0.1)
    assert story.authors == pytest.approx(400, rel=0.1)


def test_topics_have_their_own_stories_which_follow_their_definition(config, replay):
    replay(DAYS, event(NOON, 40, HOUR))
    moodwatch.topics(config.replace(topics={"bad": "hate OR awful OR terrible", "good": "love"}))
    assert sorted(moodwatch.export_stories(config)["topic"]) == ["all", "bad"]
    moodwatch.topics(config, drop=["bad"])
    with open_workspace(config) as workspace:
        assert workspace.store.read(Range("stories/bad"), Range("minutes/bad")) == [{}, {}]


def test_export_gives_local_times_with_their_offset(cli, config, replay):
    replay(DAYS, event(NOON, 40, HOUR), settings=config.replace(timezone="Asia/Kolkata"))
    table = cli("export", "stories").table
    assert table.columns[:8] == "topic start raised end words posts authors mood".split()  # noqa: SIM905
    assert table["start"].item() == "2024-03-04T17:30:00+05:30"
    assert cli("export", "stories", "--from", NOON.date() + timedelta(1)).table.is_empty()
    assert "no topic 'x'" in cli("export", "stories", "--topic", "x", ok=False).output


@pytest.mark.parametrize(("tag", "count"), [("#lockdwn", 0), ("#saveourlibrary", 1)])
def test_a_new_tag_is_a_story_unless_it_respells_a_usual_one(replay, tag, count):
    tagged = [
        post | {"text": post["text"] + " #lockdown" * (n % 4 == 0)} for n, post in enumerate(DAYS)
    ]
    stories, _ = replay(tagged, event(NOON, 30, 8 * HOUR, [tag]))
    assert len(stories) == count


def test_posts_with_no_author_id_or_model_and_stray_dates(config):
    posts = pd.DataFrame(DAYS + event(NOON, 40, HOUR)).drop(columns=["id", "author"])
    posts.loc[:1, "time"] = ["1980-01-01T00:00:00+00:00", "2091-01-01T00:00:00+00:00"]
    config = config.replace(lang="fi", topics={"all": "*", "unheard": "nothing"})
    moodwatch.run(posts, config)
    (story,) = moodwatch.export_stories(config).itertuples()
    assert (story.topic, story.posts) == ("all", 40)
    assert pd.isna([story.authors, story.mood, story.examples]).all()
