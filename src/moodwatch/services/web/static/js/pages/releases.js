// Numbered vintages that never change.

import { get, loaded, post, submitting } from "../api.js";
import { chartCard } from "../charts/card.js";
import { SOLID, linesFigure } from "../charts/lines.js";
import { h } from "../dom.js";
import { checkedLevel } from "../estimates.js";
import {
  count,
  decimal,
  interval,
  longDay,
  moment,
  month,
  plural,
  regionName,
  sentence,
  signed,
  topicName,
} from "../format.js";
import { badge, card, dayStatus, empty, field, heading, nothing, table } from "../parts.js";
import { chosenSeries, topicPicker } from "../pickers.js";
import { pageLink, remember, showAgain } from "../route.js";
import { reliable } from "../thin.js";

export function releases(search, status) {
  const { topic } = chosenSeries(search, status);
  const asked = search.get("number");

  async function load() {
    const [all, alerts] = await Promise.all([get("releases"), get("alerts")]);
    const shown = asked ? all.find(({ number }) => `${number}` === asked) : all[0];
    const release = shown && (await get(`releases/${shown.number}`, { topic }));
    const unreviewed = alerts.filter(
      (alert) => alert.open && alert.topic && alert.rule === "daily",
    ).length;
    return { all, unreviewed, number: shown?.number, release };
  }

  const draw = ({ all, unreviewed, number, release }) => [
    h(
      "div.split",
      all.length ? list(all, topic, status) : nothing("There is no release yet"),
      newRelease(unreviewed),
    ),
    release
      ? details(number, topic, release, status)
      : asked && nothing(`There is no release ${asked}`),
  ];

  return [
    heading(
      "Releases",
      "A release freezes the closed days, with the queries, models and verdicts behind them. It never changes.",
    ),
    loaded(load, draw),
  ];
}

function newRelease(unreviewed) {
  const [note, last, provisional] = [
    h("input", { name: "note", maxlength: 2000 }),
    h("input", { type: "date", name: "last" }),
    h("input", { type: "checkbox", name: "provisional" }),
  ];
  const output = h("div.stack");
  const onsubmit = submitting(output, "Freezing…", async () => {
    const order = { note: note.value, last: last.value || null };
    const [{ number }] = await post("releases", { ...order, reviewed_only: !provisional.checked });
    remember({ number });
    showAgain();
  });
  return h(
    "form.card",
    { onsubmit },
    h("h2", "A new release"),
    unreviewed > 0 &&
      h(
        "p.note",
        pageLink(plural(unreviewed, "open alert"), "alerts", { show: "open" }),
        ": days without a verdict are provisional.",
      ),
    field("Note", note),
    field("Up to (optional)", last),
    h("div.chips", h("label.chip", provisional, "Publish provisional days too")),
    h("button.primary", "Freeze a release"),
    output,
  );
}

const list = (all, topic, { timezone }) =>
  card(
    "All releases",
    null,
    table("Releases", all, [
      [
        "Release",
        (release) =>
          pageLink(h("strong", `No. ${release.number}`), "releases", {
            number: release.number,
            topic,
          }),
      ],
      ["Frozen", (release) => moment(release.created, timezone)],
      ["Up to", (release) => longDay(release.last_day)],
      ["Revised", (release) => count(release.revised_days), "number"],
      ["Note", (release) => release.note, "prose"],
    ]),
  );

function details(number, topic, { files, daily, monthly, revisions, peaks, validation }, status) {
  const line = (label, name, colour, width) => ({
    label,
    rows: daily,
    name,
    colour,
    width,
    pattern: SOLID,
  });
  const lines = [
    line("Daily mood", "mood", "edge", 1.2),
    line("Seasonally adjusted", "adjusted", "accent", 1.5),
    line("Trend", "trend", "ink", 2.4),
  ].filter(({ name }) => daily.some((row) => row[name] != null));
  return [
    card(
      `Release ${number}`,
      "Its files hold every topic and region.",
      h(
        "div.heading",
        h(
          "div.row",
          files.map((name) =>
            h("a.button", { href: `api/releases/${number}/${name}` }, `↓ ${name}`),
          ),
        ),
        topicPicker(status.topics, topic),
      ),
    ),
    chartCard(
      `Mood on ${topicName(topic)}, release ${number}`,
      linesFigure(lines, {
        rows: lines.length ? daily : [],
        events: status.events,
        empty: "This release has no figures for the topic",
      }),
    ),
    checkedLevel(validation[0]),
    card(
      "Months",
      "The mood of all of a month's posts. A month needs more than half of its days.",
      monthTable(monthly.toReversed()),
    ),
    peaks.length > 0 &&
      card(
        "Peaks",
        "Unusual days, and each month's highest and lowest.",
        peakTable(peaks.toReversed()),
      ),
    card(
      "Revisions",
      "Published days that now read differently.",
      revisions.length ? revisionTable(revisions) : empty("None"),
    ),
  ];
}

const monthTable = (rows) =>
  table("Months", rows, [
    ["Month", (row) => month(row.month)],
    ["Mood", (row) => h("strong", reliable(signed(row.mood), row.scored || null)), "number"],
    ["±", (row) => decimal(row.mood_margin), "number"],
    ["Adjusted", (row) => signed(row.adjusted), "number"],
    ["Trend", (row) => signed(row.trend), "number"],
    ["Change", (row) => signed(row.change), "number"],
    ["Its 95% interval", (row) => interval(row.change_low, row.change_high), "number"],
    ["Revision", (row) => signed(row.revision), "number"],
    ["Posts", (row) => count(row.posts), "number"],
    ["Status", monthStatus, "prose"],
  ]);

function monthStatus(row) {
  const labels = { missing: ["Too few days", "alarm"] };
  const reviewed = ["provisional", "imputed"].filter((kind) => row[`${kind}_days`]);
  return [
    row.status && badge(...(labels[row.status] ?? dayStatus(row))),
    reviewed.map((kind) => h("div.note", plural(row[`${kind}_days`], `${kind} day`))),
  ];
}

const peakTable = (rows) =>
  table("Peaks", rows, [
    ["Day", (row) => longDay(row.day) + (row.region === "all" ? "" : `, ${row.region}`)],
    ["Peak", (row) => sentence(row.peak)],
    ["Mood", (row) => reliable(signed(row.mood), row.posts), "number"],
    ["Posts", (row) => count(row.posts), "number"],
    ["Story", (row) => row.story, "prose"],
    [
      "Verdict",
      (row) => [row.verdict && sentence(row.verdict), row.why && `: ${row.why}`],
      "prose",
    ],
  ]);

// Where only a derived figure has moved, that is the one to show.
const REVISED = { "seasonal pattern re-estimated": "adjusted", "trend re-estimated": "trend" };
const revised = (row) => REVISED[row.cause] ?? "mood";

const revisionTable = (rows) =>
  table("Revisions", rows, [
    ["Day", (row) => longDay(row.day)],
    ["Region", (row) => regionName(row.region)],
    ["Figure", (row) => sentence(revised(row))],
    ["Before", (row) => signed(row[`${revised(row)}_before`]), "number"],
    ["Now", (row) => signed(row[revised(row)]), "number"],
    ["Cause", (row) => sentence(row.cause)],
  ]);
