// The cards of a day's or a window's page.

import { alertDays, alertFigures, alertLink, alertState, showMeasure } from "./alerts.js";
import { h } from "./dom.js";
import { causes, reading, showChange } from "./explanation.js";
import { count, decimal, interval, joined, moment, plural, sentence, signed } from "./format.js";
import { card, dayStatus, empty, field, figures, postList, postText } from "./parts.js";
import { go, link } from "./route.js";
import { reliable } from "./thin.js";

const MOST_EXAMPLES = 6;
const MOST_LEADERS = 6;

export function summary(explanation, row, status) {
  const { measure, observed, expected, score, posts, authors, whole_day } = explanation;
  const show = showMeasure(measure);
  const ends = (end) => signed(end, measure === "mood" ? 0 : 2);
  const range =
    whole_day &&
    row[`${measure}_low`] != null &&
    `95%: ${interval(row[`${measure}_low`], row[`${measure}_high`], ends)}`;
  const published = row[measure === "volume" ? "posts" : measure];
  const isImputed = whole_day && row.imputed?.includes(measure);
  const basis = whole_day ? "from the days before" : "from earlier hours like these";
  const collection = whole_day ? row : { status: explanation.status };
  return h(
    "section.card",
    reading(explanation),
    explanation.stories.map((words) => h("p", h("strong", "Story: "), words.join(", "))),
    figures(
      [
        sentence(measure),
        measure === "volume" ? show(observed) : reliable(show(observed), posts),
        isImputed ? `published as ${show(published)}` : range,
      ],
      expected != null && [
        "Expected",
        show(expected),
        whole_day && row.day === status.today ? "by this hour" : basis,
      ],
      score != null && [
        "Difference",
        h(
          `span.${observed < expected ? "negative" : "positive"}`,
          showChange(measure)(observed - expected),
        ),
        `score ${signed(score)}`,
      ],
      measure === "volume"
        ? authors != null && ["Authors", count(authors)]
        : ["Posts", count(posts), authors != null && `by ${plural(authors, "author")}`],
      [
        "Collection",
        h("span.word", dayStatus(collection, status.today)[0]),
        collection.hours != null && `${decimal(collection.hours)} hours`,
      ],
    ),
    causes(explanation),
    explanation.reading === "one viral text" && h("div.well", postText(explanation.copied_text)),
    explanation.notes.map((note) => h("p.note", note)),
  );
}

/** The day's alerts, each with the figures that it was raised at and what has happened to it. */
export function alertsCard(alerts, history, { timezone }) {
  const item = (alert) => {
    const first = { ...alert, observed: alert.raised_observed, expected: alert.raised_expected };
    const isRunning = alert.start && alert.state !== "withdrawn";
    const changes = history.filter(({ id, change }) => id === alert.id && change !== "raised");
    return h(
      "li",
      h("div.row", h("strong", alertLink(alert)), alertState(alert)),
      h(
        "p.note",
        `${alertDays(alert)}. `,
        isRunning ? `${alertFigures(alert)}.` : `Raised at ${alertFigures(first)}.`,
        alert.regions && ` It shows in ${alert.regions.replaceAll("|", ", ")}.`,
      ),
      changes.length > 0 &&
        h(
          "details",
          h("summary.note", plural(changes.length, "change")),
          changes.map((event) =>
            h(
              "p.note",
              `${moment(event.time, timezone)}: ${event.change}`,
              event.reason && ` (${event.reason})`,
              `, at ${alertFigures(event)}.`,
            ),
          ),
        ),
    );
  };
  return alerts.length > 0
    ? card("Alerts on this day", null, h("ul.list", alerts.toReversed().map(item)))
    : null;
}

export function windowForm({ day, from, to }) {
  const input = (name, value) =>
    h("input", { type: "datetime-local", name, value: value.slice(0, 16), required: true });
  const [start, end] = [input("from", from ?? `${day}T09:00`), input("to", to ?? `${day}T12:00`)];
  function onsubmit(event) {
    event.preventDefault();
    go({ from: start.value, to: end.value, day: null, measure: null });
  }
  const fields = [field("Start", start), field("End", end), h("button", "Explain these hours")];
  return card("Explain other hours", null, h("form.row", { onsubmit }, fields));
}

export const examples = ({ examples, measure }, { timezone }) =>
  examples.length > 0 &&
  card(
    "Example posts",
    "They push the way of the difference, and use its words.",
    postList(examples.slice(0, MOST_EXAMPLES), (post) =>
      joined(
        " · ",
        moment(post.time, timezone),
        post.copies > 1 && `posted ${count(post.copies)} times`,
        measure !== "volume" &&
          `${signed(post.contribution, measure === "tendency" ? 4 : 2)} to ${measure}`,
      ),
    ),
  );

// Links are shown as text: a reviewer should not be one slip away from whatever a post points to.
export const leaders = ({ hashtags, links }) =>
  card(
    "Hashtags and links",
    "Those that gained most authors, with their posts.",
    hashtags.length + links.length
      ? h(
          "ul.tally",
          [...hashtags.slice(0, MOST_LEADERS), ...links.slice(0, MOST_LEADERS)].map(
            ({ hashtag, link, posts }) =>
              h("li", h("span", { title: link }, hashtag ?? link), h("span.soft", count(posts))),
          ),
        )
      : empty("None"),
  );

export function forwardable({ topic, region, measure, day, start, end, whole_day, summary }) {
  const period = whole_day ? { day } : { from: start, to: end };
  const address = new URL(link("day", { topic, region, measure, ...period }), location);
  return card(
    "Summary to forward",
    "It holds no post and no handle.",
    h("p.well.selectable", { tabindex: 0 }, `${summary}\n${address}`),
  );
}
