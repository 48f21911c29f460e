// The stories of a period, and one story with its posts.

import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { minutesFigure } from "../charts/minutes.js";
import { h } from "../dom.js";
import {
  count,
  duration,
  moment,
  percent,
  plural,
  sentence,
  signed,
  topicName,
} from "../format.js";
import { card, empty, figures, heading, postList, table } from "../parts.js";
import { periodPicker } from "../period.js";
import { chosenSeries, topicPicker } from "../pickers.js";
import { pageLink } from "../route.js";
import {
  moodInterval,
  natureBadge,
  storyEmotions,
  storyFigure,
  storyLink,
  storyName,
} from "../stories.js";
import { reliable } from "../thin.js";

const MOST_LISTED = 300;

export const stories = (search, status) =>
  (search.has("id") ? oneStory : manyStories)(search, status);

function manyStories(search, status) {
  const { topic } = chosenSeries(search, status);
  const period = periodPicker(search, status, () => list.reload());
  const list = loaded(
    () => get("stories", { topic, first: period.first, last: period.last }),
    (found) =>
      card(
        `${count(found.length)} ${found.length === 1 ? "story" : "stories"} on ${topicName(topic)}`,
        found.length > MOST_LISTED && `The latest ${MOST_LISTED}. Choose a period to see others.`,
        found.length
          ? storyTable(found.slice(0, MOST_LISTED), status)
          : empty(
              "No stories in this period",
              "A story needs five authors or more who suddenly use the same words.",
            ),
      ),
  );
  return [
    heading(
      "Stories",
      "Words that many authors suddenly used together.",
      topicPicker(status.topics, topic),
      period.controls,
    ),
    list,
  ];
}

const storyTable = (found, { timezone }) =>
  table("Stories", found, [
    ["Raised", (story) => moment(story.raised, timezone)],
    ["Words", (story) => [storyLink(story, 6), " ", natureBadge(story)], "prose"],
    ["Lasted", (story) => duration((Date.parse(story.end) - Date.parse(story.start)) / 1000)],
    ["Posts", storyFigure, "number"],
    ["Authors", (story) => count(story.authors), "number"],
    ["Mood", (story) => reliable(signed(story.mood, 0), story.posts), "number"],
    ["95% interval", moodInterval, "number"],
    ...(found.some(storyEmotions) ? [["Emotions", storyEmotions]] : []),
  ]);

function oneStory(search, status) {
  const { topic } = chosenSeries(search, status);
  const at = (time) => moment(time, status.timezone);
  return loaded(
    () => get("story", { topic, id: search.get("id") }),
    ({ story, examples, timeline }) => [
      heading(
        storyName(story, 6),
        [
          `A story on ${topicName(topic)}, from ${at(story.start)} to ${at(story.end)}. It was raised at ${at(story.raised)}. `,
          pageLink("All stories", "stories", { topic }),
        ],
        natureBadge(story),
      ),
      h(
        "section.card",
        figures(
          ["Posts", storyFigure(story), story.sampled && "Estimated from a sample"],
          story.authors && [
            "Authors",
            count(story.authors),
            `The busiest three wrote ${percent(story.top_authors_share)}`,
          ],
          [
            "Mood",
            reliable(signed(story.mood, 0), story.posts),
            story.mood != null && `95% interval ${moodInterval(story)}`,
          ],
          ["Commonest text", percent(story.copied_share), "Of its posts"],
          ...Object.entries(story.emotions).map(([name, share]) => [
            sentence(name),
            percent(share),
            "Of its posts",
          ]),
        ),
        h("p.note", `${plural(story.words.length, "word")}: ${story.words.join(", ")}`),
      ),
      chartCard("The hours around it", minutesFigure(timeline, status.timezone)),
      card(
        "Typical posts",
        pageLink("Explain these hours", "day", { topic, from: story.start, to: story.end }),
        examples.length
          ? postList(examples, (post) => at(post.time))
          : empty("Its posts are no longer in the archive"),
      ),
    ],
    { heavy: true },
  );
}
