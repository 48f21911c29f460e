// The alerts, the days that came near to one, and the log of what people decided.

import {
  alertAbout,
  alertDays,
  alertFigures,
  alertLink,
  alertState,
  verdictName,
} from "../alerts.js";
import { get, loaded } from "../api.js";
import { h } from "../dom.js";
import { count, longDay, moment, percent, sentence, signed, topicName } from "../format.js";
import { badge, card, empty, figuresCard, heading, keySelect, select, table } from "../parts.js";
import { chosenKey, dayLink, go } from "../route.js";
import { excludedTexts, verdictEffect } from "../verdict.js";

const MOST_ROWS = 500;
const MOST_NOTABLE = 10;
const KINDS = { all: "All alerts", open: "Open alerts", days: "Unusual days", bursts: "Bursts" };
const IS_OF_KIND = {
  all: () => true,
  open: (alert) => alert.open,
  days: (alert) => alert.topic != null && !alert.start,
  bursts: (alert) => alert.start,
};

export function alerts(search, status) {
  const topic = search.get("topic") ?? "";
  const show = chosenKey(search, "show", KINDS, "all");
  return [
    heading(
      "Alerts",
      "Days and bursts that stand out from their own past. None is ever deleted.",
      select(
        "Topic",
        ["", ...status.topics],
        topic,
        (topic) => go({ topic }),
        (name) => name || "All topics",
      ),
      keySelect("Show", KINDS, show, (show) => go({ show })),
    ),
    loaded(
      () => Promise.all(["alerts", "notable", "verdicts"].map((path) => get(path, { topic }))),
      ([all, notable, log]) => [
        totals(all, notable.tested),
        incidents(KINDS[show], all.filter(IS_OF_KIND[show])),
        nearMisses(notable),
        card(
          "Review log",
          "It is only ever added to. A verdict is undone on its day's page.",
          log.length ? logTable(log, status) : empty("No verdicts yet"),
        ),
      ],
    ),
  ];
}

function totals(all, tested) {
  const reviewed = all.filter((alert) => alert.review);
  const accepted = reviewed.filter((alert) => alert.review === "accepted").length;
  const most = (name) => Math.max(0, ...tested.map((row) => row[name]));
  return figuresCard(
    ["Open", count(all.filter((alert) => alert.open).length), "waiting for a verdict"],
    ["Reviewed", count(reviewed.length)],
    [
      "Accepted as real",
      percent(reviewed.length ? accepted / reviewed.length : null),
      "of those reviewed",
    ],
    ["Withdrawn", count(all.filter((alert) => alert.state === "withdrawn").length)],
    tested.length > 0 && [
      "Days tested",
      count(most("tested")),
      most("tested") ? `of ${count(most("days"))} closed` : "the daily rule needs 7 days first",
    ],
  );
}

const incidents = (title, rows) =>
  card(
    title,
    rows.length > MOST_ROWS && `The latest ${MOST_ROWS} of ${count(rows.length)}.`,
    rows.length
      ? table(title, rows.slice(0, MOST_ROWS), [
          [
            "Alert",
            (alert) => [h("strong", alertLink(alert)), h("p.note", alertAbout(alert))],
            "prose",
          ],
          ["When", alertDays, "prose"],
          ["Figure", alertFigures, "prose"],
          [
            "State",
            (alert) => [
              alertState(alert),
              alert.state === "withdrawn" && alert.reason && h("p.note", sentence(alert.reason)),
            ],
          ],
        ])
      : empty("No alerts"),
  );

function nearMisses({ days }) {
  const rows = days
    .filter((row) => !row.alert)
    .sort((a, b) => b.notability - a.notability)
    .slice(0, MOST_NOTABLE);
  const title = "Notable days with no alert";
  return (
    rows.length > 0 &&
    card(
      title,
      "The most unusual first, by mood and volume together. Scores up to 2 are common.",
      table(title, rows, [
        ["Day", (row) => h("a", { href: dayLink(row) }, longDay(row.day))],
        ["Of", (row) => `${sentence(row.measure)} on ${topicName(row.topic)}`],
        ["Figure", alertFigures],
        ["Score", (row) => signed(row.score), "number"],
      ]),
    )
  );
}

const logTable = (log, { timezone }) =>
  table("Review log", log.slice(0, MOST_ROWS), [
    ["No.", (verdict) => count(verdict.number), "number"],
    [
      "Day",
      (verdict) => h("a", { href: dayLink(verdict) }, `${verdict.topic}, ${longDay(verdict.day)}`),
    ],
    [
      "Verdict",
      (verdict) =>
        verdict.undoes
          ? `Undoes no. ${verdict.undoes}`
          : [verdictName(verdict.action), " ", !verdict.in_force && badge("Undone")],
    ],
    ["What", (verdict) => [verdictEffect(verdict), excludedTexts(verdict)], "prose"],
    ["Who", (verdict) => verdict.who],
    ["Why", (verdict) => verdict.why, "prose"],
    ["Recorded", (verdict) => moment(verdict.time, timezone)],
  ]);
