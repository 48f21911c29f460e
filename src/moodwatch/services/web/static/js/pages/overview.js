// What is happening now, what needs review, every topic at a glance, and how collection is going.

import { alertList } from "../alerts.js";
import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { minutesFigure } from "../charts/minutes.js";
import { h } from "../dom.js";
import { count, duration, longDay, moment, plural, topicName } from "../format.js";
import { badge, card, empty, figures, heading } from "../parts.js";
import { topicPicker } from "../pickers.js";
import { rejections } from "../rejections.js";
import { link, pageLink } from "../route.js";
import { rowsRead } from "../status.js";
import { storyList } from "../stories.js";
import { tile, tiles } from "../summary.js";

const MOST_LISTED = 3;
const OUTCOMES = ["kept", "filtered", "repeated", "rejected"];

export function overview(search, status) {
  const load = () =>
    Promise.all([
      get("now", { topic: search.get("topic") }),
      get("overview"),
      get("alerts"),
      status.sources,
      status.failing_jobs,
    ]);
  return [
    heading("Overview", `Times and days are in ${status.timezone}.`),
    loaded(load, ([now, topics, alerts]) => {
      const open = alerts.filter((alert) => alert.open);
      const tileOf = (line) =>
        tile(
          line,
          alerts.filter((alert) => alert.topic === line.topic),
          status,
          link("topic", { topic: line.topic }),
        );
      return [
        h(
          "div.columns",
          storyCard(now, status),
          card(
            "Open alerts",
            "Bursts and unusual days that nobody has reviewed.",
            open.length ? alertList(open.slice(0, MOST_LISTED)) : empty("Nothing to review"),
            open.length > MOST_LISTED && pageLink(`All ${open.length} open alerts`, "alerts"),
          ),
        ),
        now.timeline && timelineCard(now, status),
        h("p.note", "Daily mood from −100 to +100, with its 95% interval."),
        tiles(topics.map(tileOf)),
        collection(status),
      ];
    }),
    rejections(),
  ];
}

function storyCard({ live, until, going_on, earlier }, status) {
  const ended = earlier.slice(0, Math.max(0, MOST_LISTED - going_on.length));
  const asOf = until && moment(until, status.timezone);
  return card(
    live ? "Happening now" : "Latest stories",
    asOf && (live ? `As of ${asOf}.` : `Nothing is being collected. The posts end at ${asOf}.`),
    going_on.length > 0 && storyList(going_on.slice(0, MOST_LISTED), status),
    live && !going_on.length && h("p", "No story is going on."),
    live && ended.length > 0 && h("p.note", "Earlier"),
    ended.length > 0 && storyList(ended, status),
    !live && !ended.length && empty("No story in the last week of posts"),
    pageLink("All stories", "stories"),
  );
}

function timelineCard({ live, timeline }, { topics, timezone }) {
  const title = `${live ? "The last hours" : "The last hours collected"}: ${topicName(timeline.topic)}`;
  const element = chartCard(title, minutesFigure(timeline, timezone));
  if (topics.length > 1) element.append(h("div.row", topicPicker(topics, timeline.topic)));
  return element;
}

function collection({ sources, failing_jobs, first, last, timezone }) {
  const feeds = sources.filter((source) => source.live);
  // A cluster counts the rows of all its files under one more source, named `files`.
  const files = sources.filter((source) => !source.live && source.name !== "files");
  const unfinished = files.filter((file) => !file.finished).length;
  const item = (name, state, detail) =>
    h("li", h("div.row", h("strong", name), state), h("p.note", detail));
  const feedItem = ({ name, stalled, reached, lag_s }) =>
    item(
      name,
      stalled ? badge("Stalled", "alarm") : badge("Collecting", "good"),
      reached
        ? `Collected up to ${moment(reached, timezone)}${stalled ? `, ${duration(lag_s)} ago` : ""}`
        : "Nothing has arrived yet",
    );
  return card(
    "Collection",
    `${longDay(first)} to ${longDay(last)}.`,
    figures(...OUTCOMES.map((name) => [`Rows ${name}`, count(rowsRead(name))])),
    rowsRead("unscored") > 0 &&
      h(
        "p.note",
        `${plural(rowsRead("unscored"), "post")} kept but not scored, for want of a model for the language.`,
      ),
    h(
      "ul.list",
      feeds.map(feedItem),
      files.length > 0 &&
        item(
          plural(files.length, "source"),
          unfinished ? badge(`${unfinished} part read`, "warn") : badge("Read", "good"),
          files
            .slice(0, 3)
            .map((file) => file.name)
            .join(", ") + (files.length > 3 ? ", …" : ""),
        ),
      Object.entries(failing_jobs).map(([name, error]) =>
        item(`Job ${name}`, badge("Failing", "alarm"), error),
      ),
    ),
  );
}
