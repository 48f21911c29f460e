"""The emotions' routes and their page."""

from playwright.sync_api import expect
from web.story import VIRAL_DAY


def test_example_posts_show_their_emotion_and_are_not_copies(client):
    posts = client.get("/api/emotions/posts", params={"topic": "housing", "day": VIRAL_DAY}).json()
    joyful = [post["text"] for post in posts if post["emotion"] == "joy"]
    assert len(set(joyful)) == len(joyful) == 3
    assert all("love" in text or "happy" in text for text in joyful)
    assert min(post["probability"] for post in posts) >= 0.5


def test_the_page_draws_what_is_measured_and_explains_the_rest(page, address):
    page.goto(f"{address}/#/emotions?topic=housing")
    expect(page.get_by_role("heading", name="Anger")).to_be_visible()
    expect(page.get_by_role("heading", name="Trust")).to_have_count(0)
    expect(page.get_by_role("region", name="Example posts")).to_contain_text("rent")
    expect(page.get_by_role("region", name="Emotions left out")).to_contain_text("Italian")
