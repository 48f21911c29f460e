// Any day or window of any series: is it real, what caused it, and what to do about it.

import { covers, timeSpan } from "../alerts.js";
import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { hoursFigure, moodFigure } from "../charts/mood.js";
import { alertsCard, examples, forwardable, leaders, summary, windowForm } from "../day_cards.js";
import { h } from "../dom.js";
import { wordShift } from "../explanation.js";
import { addDays, longDay, sentence, seriesName } from "../format.js";
import { dayStatus, heading, nothing, select } from "../parts.js";
import { chosenSeries } from "../pickers.js";
import { dayLink, go, pageLink } from "../route.js";
import { decidedCard, verdictForm } from "../verdict.js";

const [DAYS_BEFORE, DAYS_AFTER] = [28, 7];
const MOST_WORDS = 14;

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
    pageLink("The whole series", "topic", { topic, region }),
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
