// The report: the dashboard's parts, drawn once from the data in the file.

import { alertAbout, alertDays, alertFigures, alertState, alertTitle, timeSpan } from "./alerts.js";
import { chartCard, retheme } from "./charts/card.js";
import { moodFigure } from "./charts/mood.js";
import { moodByRegion } from "./charts/regions.js";
import { fill, h } from "./dom.js";
import { causes, reading, wordShift } from "./explanation.js";
import { longDay, moment, sentence, signed, topicName } from "./format.js";
import { card, heading, table } from "./parts.js";
import { status } from "./status.js";
import { storyFigure, storyName } from "./stories.js";
import { headline, tile, tiles } from "./summary.js";
import { reliable } from "./thin.js";

const MOST_STORIES = 8;
const contents = JSON.parse(document.getElementById("data").textContent);
const { made, version, account, topics } = contents;
const shapes = contents.shapes.flatMap((collection) => collection.features);
Object.assign(status, contents.status);

function section({ series, definition, ranking, alerts, stories, explanations }) {
  const { topic } = series;
  return h(
    "section.stack",
    heading(topicName(topic), [
      "Posts that match ",
      h("code", definition.query),
      definition.keep && [" within ", h("code", definition.keep)],
      ". Definition ",
      h("code", definition.definition),
      ".",
    ]),
    h("div.card", headline(series.days, status)),
    chartCard(
      `Mood on ${topicName(topic)}`,
      moodFigure(series, {
        alerts: alerts.filter((alert) => alert.region === "all"),
        stories,
        events: status.events,
        height: 380,
      }),
    ),
    ranking.regions.length > 1 && moodByRegion(topic, ranking, shapes),
    alerts.length > 0 &&
      card(
        "Alerts",
        "In the total and in single regions.",
        table("Alerts", alerts.toReversed(), [
          ["When", alertDays],
          ["Alert", withRegions],
          ["Figure", alertFigures],
          ["About", alertAbout, "prose"],
          ["State", alertState],
        ]),
      ),
    stories.length > 0 && largest(stories),
    explanations.map((explanation) =>
      h(
        "div.columns",
        card(
          `${sentence(explanation.measure)} on ${explanation.whole_day ? longDay(explanation.day) : timeSpan(explanation.start, explanation.end)}`,
          alertFigures(explanation),
          reading(explanation),
          causes(explanation),
        ),
        wordShift(explanation, 10),
      ),
    ),
  );
}

/** An alert on the total stands for the regions that show it too. */
const withRegions = (alert) => [
  alertTitle(alert),
  alert.regions && h("p.note", `It shows in ${alert.regions.replaceAll("|", ", ")}.`),
];

const largest = (stories) =>
  card(
    "The largest stories",
    "Words that many authors suddenly used together.",
    table(
      "The largest stories",
      stories.toSorted((a, b) => b.posts - a.posts).slice(0, MOST_STORIES),
      [
        ["From", (story) => moment(story.start, status.timezone)],
        ["Words", (story) => storyName(story), "prose"],
        ["Posts", storyFigure, "number"],
        ["Mood", (story) => reliable(signed(story.mood, 0), story.posts), "number"],
      ],
    ),
  );

const method = card(
  "How to read this",
  null,
  h(
    "p",
    "A sentiment model gives each post a positive and a negative score. A day's mood is the posts' mean polarity, weighted by their intensity, from −100 to +100. The 95% interval allows for sampling, and for repeated authors and texts once the day has closed. It does not allow for who posts: this is the mood of the posts, not of the population. A day with few posts is a ring off the line. A day that was not collected is a gap, never a zero.",
  ),
  h("p.note", `Rows in the store: ${account}. Made on ${longDay(made)} by moodwatch ${version}.`),
);

if (status.synthetic) document.body.dataset.synthetic = "yes";
fill(
  document.querySelector("main"),
  heading(
    "Mood report",
    `${longDay(status.first)} to ${longDay(status.last)}, in ${status.timezone}.`,
  ),
  status.synthetic && h("p.problem", "Synthetic data: the posts behind this report were invented."),
  topics.length > 1 && tiles(topics.map(({ series, alerts }) => tile(series, alerts, status))),
  topics.map(section),
  method,
);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", retheme);
matchMedia("print").addEventListener("change", retheme);
