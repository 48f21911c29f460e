// Any day or window of any series: is it real, what caused it, and what to do about it.

import {
  alertDays,
  alertFigures,
  alertLink,
  alertState,
  covers,
  showMeasure,
  timeSpan,
} from "../alerts.js";
import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { hoursFigure, moodFigure } from "../charts/mood.js";
import { h } from "../dom.js";
import { causes, reading, showChange, wordShift } from "../explanation.js";
import {
  addDays,
  count,
  decimal,
  interval,
  longDay,
  moment,
  plural,
  sentence,
  seriesName,
  signed,
} from "../format.js";
import {
  card,
  dayStatus,
  empty,
  field,
  figures,
  heading,
  nothing,
  postText,
  select,
} from "../parts.js";
import { chosenSeries } from "../pickers.js";
import { dayLink, go, link } from "../route.js";
import { reliable } from "../thin.js";
import { decidedCard, verdictForm } from "../verdict.js";

const [DAYS_BEFORE, DAYS_AFTER] = [28, 7];
const MOST_WORDS = 14;
const MOST_EXAMPLES = 6;
const MOST_LEADERS = 6;

export function day(search, status) {
  const [from, to] = [search.get("from"), search.get("to")];
  const day = from?.slice(0, 10) ?? search.get("day") ?? status.last;
  const chosen = { ...chosenSeries(search, status), day, from, to };
  const draft = {};
  return loaded(
    () => load(chosen, search.get("measure")),
    (data) => draw({ ...chosen, measure: data.measure }, data, draft, status),
    { waiting: "Reading the posts…", heavy: true },
  );
}

async function load({ topic, region, day, from, to }, asked) {
  // The state comes first, so that a verdict never claims to have seen more than was shown.
  const state = await get("day-state", { topic, day });
  const [first, last] = [addDays(day, -DAYS_BEFORE), addDays(day, DAYS_AFTER)];
  const [series, raised, log, history, hours] = await Promise.all([
    get("series", { topic, region, first, last }),
    get("alerts", { topic }),
    get("verdicts", { topic, day }),
    get("alerts/history", { topic, day }),
    get("hours", { topic, day }),
  ]);
  const row = series.days.find((other) => other.day === day);
  const isHere = (alert) => alert.region === region || alert.regions?.split("|").includes(region);
  const alerts = raised.filter((alert) => isHere(alert) && alert.state !== "withdrawn");
  const own = raised.filter((alert) => covers(alert, day) && (region === "all" || isHere(alert)));
  const daily = alerts.filter((alert) => covers(alert, day) && !alert.start);
  const usual = (daily.find((alert) => alert.measure === "mood") ?? daily[0])?.measure ?? "mood";
  const wanted = asked ?? (from ? null : usual);
  const hasFigure = from || (wanted === "volume" ? row?.posts != null : row?.scored);
  // Posts past retention cannot be explained, and their day can still be reviewed.
  const period = from ? { from, to } : { day };
  const answer = hasFigure
    ? await get("explanation", { topic, region, measure: wanted, ...period }).catch((error) => ({
        refusal: error.message,
      }))
    : { refusal: "There are no scored posts to explain." };
  const explanation = answer.refusal ? null : answer;
  const measure = explanation?.measure ?? wanted ?? "mood";
  const overlaps = ({ start, end }) =>
    explanation &&
    Date.parse(start) < Date.parse(explanation.end) &&
    Date.parse(end) > Date.parse(explanation.start);
  const burst = from && own.find((one) => one.open && one.measure === measure && overlaps(one));
  const { refusal } = answer;
  return {
    state,
    series,
    row,
    alerts,
    own,
    burst,
    log,
    history,
    hours,
    measure,
    explanation,
    refusal,
  };
}

function draw(chosen, data, draft, status) {
  const { topic, region, day, from, measure } = chosen;
  const { series, row, alerts, explanation } = data;
  const step = (days, label) => {
    const next = addDays(day, days);
    const href = dayLink({ topic, region, day: next });
    return next >= status.first && next <= status.last && h("a.button", { href }, label);
  };
  const measures = ["mood", "volume", ...(row?.tendency == null ? [] : ["tendency"])];
  const when = from && explanation ? timeSpan(explanation.start, explanation.end) : longDay(day);
  const top = heading(
    `${seriesName(chosen)}, ${when}`,
    h("a", { href: link("topic", { topic, region }) }, "The whole series"),
    select("Explain", measures, measure, (measure) => go({ measure }), sentence),
    from ? step(0, "The whole day") : [step(-1, "← Day before"), step(1, "Day after →")],
  );
  if (!row) return [top, nothing("This day is outside the days collected")];
  const context = moodFigure(series, {
    alerts,
    events: [{ day, label: "This day" }],
    today: status.today,
    onOpen: (day) => location.assign(dayLink({ topic, region, day })),
    height: 330,
  });
  return [
    top,
    h(
      "div.split",
      explanation
        ? summary(explanation, row, status)
        : nothing(from ? "Nothing to explain" : dayStatus(row, status.today)[0], data.refusal),
      h(
        "aside.stack",
        alertsCard(data.own, data.history, status),
        decidedCard(data.log, status),
        verdictForm(chosen, data, draft),
        explanation && h("div.stack.extras", leaders(explanation), forwardable(explanation)),
      ),
      h(
        "div.stack",
        h(
          "div.columns",
          explanation && wordShift(explanation, MOST_WORDS),
          chartCard("The weeks around it", { ...context, note: null }),
        ),
        explanation && examples(explanation, status),
        row.posts > 0 && [
          chartCard("By the hour", hoursFigure(data.hours, "All regions.")),
          windowForm(chosen),
        ],
      ),
    ),
  ];
}

function summary(explanation, row, status) {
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
function alertsCard(alerts, history, { timezone }) {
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

function windowForm({ day, from, to }) {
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

const examples = ({ examples, measure }, { timezone }) =>
  examples.length > 0 &&
  card(
    "Example posts",
    "They push the way of the difference, and use its words.",
    h(
      "ul.list",
      examples
        .slice(0, MOST_EXAMPLES)
        .map((post) =>
          h(
            "li",
            postText(post.text),
            h(
              "p.note",
              [
                moment(post.time, timezone),
                post.copies > 1 && `posted ${count(post.copies)} times`,
                measure !== "volume" &&
                  `${signed(post.contribution, measure === "tendency" ? 4 : 2)} to ${measure}`,
              ]
                .filter(Boolean)
                .join(" · "),
            ),
          ),
        ),
    ),
  );

// Links are shown as text: a reviewer should not be one slip away from whatever a post points to.
const leaders = ({ hashtags, links }) =>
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

function forwardable({ topic, region, measure, day, start, end, whole_day, summary }) {
  const period = whole_day ? { day } : { from: start, to: end };
  const address = new URL(link("day", { topic, region, measure, ...period }), location);
  return card(
    "Summary to forward",
    "It holds no post and no handle.",
    h("p.well.selectable", { tabindex: 0 }, `${summary}\n${address}`),
  );
}
