// Why rows and files were rejected.

import { get, loaded } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { card, table } from "./parts.js";
import { rowsRead } from "./status.js";

/** A card of the reasons, or nothing while no row has been rejected. */
export function rejections() {
  let known = { total: 0, reasons: [] };
  async function load() {
    const total = rowsRead("rejected");
    if (total !== known.total) known = { total, reasons: await get("rejections") };
    return known.reasons;
  }
  const draw = (reasons) =>
    reasons.length > 0 &&
    card(
      "Rejected",
      [h("code", "moodwatch export rejected"), " lists each row with its place."],
      table("Rejected", reasons, [
        ["Why", (row) => row.reason, "prose"],
        ["Rows", (row) => count(row.rows), "number"],
      ]),
    );
  return loaded(load, draw, { waiting: null });
}
