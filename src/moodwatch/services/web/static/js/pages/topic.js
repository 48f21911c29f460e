// One topic: its days, its latest hours, and its regions.

import { alertList, reviewBadge } from "../alerts.js";
import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { hoursFigure, moodFigure } from "../charts/mood.js";
import { loadShapes, moodByRegion } from "../charts/regions.js";
import { h } from "../dom.js";
import { checkedLevel } from "../estimates.js";
import {
  addDays,
  count,
  decimal,
  interval,
  longDay,
  seriesName,
  signed,
  topicName,
} from "../format.js";
import { badge, card, dayStatus, empty, heading, table } from "../parts.js";
import { periodPicker } from "../period.js";
import { chosenSeries, regionPicker, topicPicker } from "../pickers.js";
import { dayLink, pageLink } from "../route.js";
import { headline, isFragment } from "../summary.js";
import { isTooThin, reliable } from "../thin.js";

const LISTED_DAYS = 10;
const REGION_DAYS = 30;

export function topic(search, status) {
  const chosen = chosenSeries(search, status);
  const period = periodPicker(search, status, () => {
    cards.reload();
    places?.reload();
  });
  const onOpen = (day) => location.assign(dayLink({ ...chosen, day }));

  async function load() {
    const [series, raised, stories, levels] = await Promise.all([
      get("series", chosen),
      get("alerts", { topic: chosen.topic }),
      get("stories", { topic: chosen.topic }),
      get("validations"),
    ]);
    const shown = series.days.filter(period.includes);
    const day = shown.findLast((row) => row.posts && !isFragment(row, status))?.day ?? period.last;
    const hours = await get("hours", { topic: chosen.topic, day });
    const checked = chosen.region === "all" && levels.find((row) => row.topic === chosen.topic);
    return { series, raised, stories, checked, day, hours, period: [period.first, period.last] };
  }

  function draw({ series, raised, stories, checked, day, hours }) {
    const standing = raised.filter((alert) => alert.state !== "withdrawn");
    const alerts = standing.filter((alert) => alert.region === chosen.region);
    const relevant = chosen.region === "all" ? standing : alerts;
    const shown = series.days.filter(period.includes);
    return [
      h("section.card", headline(shown, status)),
      chartCard(
        `Mood on ${seriesName(chosen)}`,
        moodFigure(series, {
          alerts,
          stories,
          events: status.events,
          today: status.today,
          period,
          onOpen,
        }),
      ),
      checkedLevel(checked),
      h(
        "div.columns",
        chartCard(
          `By the hour: ${topicName(chosen.topic)}`,
          hoursFigure(hours, `${day === status.today ? "Today" : longDay(day)}, all regions.`),
        ),
        alertCard(relevant.filter((alert) => period.includes({ day: alert.peak_day }))),
      ),
      dayTable(shown.slice(-LISTED_DAYS).reverse(), chosen, status),
    ];
  }

  const cards = loaded(load, draw);
  const isKnown = status.topics.includes(chosen.topic);
  const places = isKnown
    ? loaded(
        () => regionsOf(chosen.topic, period),
        ([ranking, shapes]) =>
          ranking.regions.length > 0 && moodByRegion(chosen.topic, ranking, shapes),
      )
    : null;
  return [
    heading(
      seriesName(chosen),
      pageLink("See or change its query", "queries", { topic: chosen.topic }),
      topicPicker(status.topics, chosen.topic),
      isKnown && [regionsPicker(chosen), period.controls],
    ),
    cards,
    places,
  ];
}

const regionsPicker = ({ topic, region }) =>
  loaded(
    () => get("region-names", { topic }),
    (regions) => regionPicker(regions, region),
    { waiting: null },
  );

async function regionsOf(topic, { first, last }) {
  const earliest = addDays(last, 1 - REGION_DAYS);
  const ranking = await get("regions", { topic, first: [first, earliest].sort()[1], last });
  return [ranking, ranking.regions.length ? await loadShapes() : []];
}

const alertCard = (alerts) =>
  card(
    "Alerts in this period",
    "Choose any day on the chart to see what moved it.",
    alerts.length ? h("div.scroll", alertList(alerts.slice(0, 4))) : empty("No alerts"),
    alerts.length > 4 &&
      pageLink("All of this topic's alerts", "alerts", { topic: alerts[0].topic, show: "all" }),
  );

const dayTable = (rows, chosen, status) =>
  card(
    "Latest days",
    "The chart's Table and CSV buttons give every day and column.",
    table("Latest days", rows, [
      ["Day", (row) => h("a", { href: dayLink({ ...chosen, day: row.day }) }, longDay(row.day))],
      ["Mood", (row) => h("strong", reliable(signed(row.mood), row.scored || null)), "number"],
      [
        "95% interval",
        (row) => !isTooThin(row.scored) && interval(row.mood_low, row.mood_high),
        "number",
      ],
      ["Posts", (row) => count(row.posts), "number"],
      ["Authors", (row) => count(row.authors), "number"],
      ...(rows.some((row) => row.hours)
        ? [["Hours collected", (row) => decimal(row.hours), "number"]]
        : []),
      ["Status", (row) => [badge(...dayStatus(row, status.today)), " ", reviewBadge(row)]],
    ]),
  );
