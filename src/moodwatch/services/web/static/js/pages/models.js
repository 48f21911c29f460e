// The sentiment models in use, and how they did on the user's own labelled file.

import { get, loaded } from "../api.js";
import { barsFigure } from "../charts/bars.js";
import { chartCard } from "../charts/card.js";
import { h } from "../dom.js";
import { count, decimal, joined, languageName, moment } from "../format.js";
import { badge, card, heading, nothing, table } from "../parts.js";

const MEASURES = {
  accuracy: "Accuracy",
  macro_recall: "Macro-recall",
  macro_f1: "Macro-F1",
  calibration_error: "Calibration error",
  share_error: "Error in shares",
};

export function models(_, status) {
  const command = h("code", "moodwatch evaluate FILE --lang en --compare --save");
  const advice = ["Check the models on posts that you have labelled: ", command];
  return [
    heading("Models", "A post in a language with no model is counted, and left unscored."),
    loaded(
      () => get("models"),
      ({ in_use, evaluation }) => [
        inUse(in_use),
        evaluation ? results(evaluation, status) : nothing("No evaluation is saved", advice),
      ],
    ),
  ];
}

const inUse = (rows) =>
  card(
    "In use",
    "The shipped weights are for non-commercial use.",
    table("Models in use", rows, [
      ["Language", (row) => languageName(row.lang)],
      ["File", (row) => row.file],
      ["Fingerprint", (row) => h("code", row.fingerprint)],
      ["From", (row) => (row.shipped ? badge("Shipped") : badge("Your own", "info"))],
    ]),
  );

function results({ file, time, rows }, { timezone }) {
  const named = rows.map((row) => ({
    ...row,
    name: joined(", ", row.method, row.lang, row.source),
  }));
  const note = `${file}, on ${moment(time, timezone)}. In percent.`;
  return [
    chartCard(
      "Macro-recall",
      barsFigure(named, "name", "macro_recall", {
        measure: "Macro-recall",
        show: decimal,
        note,
        rows,
      }),
    ),
    card(
      "Evaluation",
      note,
      table("Evaluation", named, [
        ["Method", (row) => row.name],
        ["Posts", (row) => count(row.posts), "number"],
        ...Object.entries(MEASURES).map(([name, label]) => [
          label,
          (row) => decimal(row[name]),
          "number",
        ]),
        ["Posts a CPU-second", (row) => count(row.posts_per_cpu_s), "number"],
      ]),
    ),
  ];
}
