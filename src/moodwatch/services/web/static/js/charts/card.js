// A chart in a card, with its legend, a table of its figures, and downloads.

import * as echarts from "../../vendor/echarts.js";
import { download, fill, h } from "../dom.js";
import { csv, dayAt } from "../format.js";
import { inheriting } from "../keep.js";
import { empty, table } from "../parts.js";
import { picture } from "./picture.js";
import { baseOption, palette } from "./style.js";

const LEAST_PICTURE_PIXELS = 720;
const views = new WeakMap();

/**
 * A card whose `show(figure)` draws or redraws it. A figure has:
 * - `option(colours, width)`, for ECharts, and `rows`, the table behind it;
 * - optionally `legend` (`[label, colour, shape]`), `note`, `height`, and `empty` for no rows;
 * - for a chart of days, `days` and `onOpen(day)`, and `onZoom(first, last)` with a slider.
 */
export function chartCard(title, figure) {
  const note = h("p.note");
  const legend = h("ul.legend");
  const instead = h("div.stack");
  const button = (label, onclick) =>
    h("button.quiet", { onclick, "aria-label": `${label}: ${title}` }, label);
  const toggle = button("Table", () => {
    view.asTable = !view.asTable;
    draw();
  });
  const tools = h(
    "div.tools",
    toggle,
    button("CSV", () =>
      download(
        `${title}.csv`,
        URL.createObjectURL(new Blob([csv(figure.rows)], { type: "text/csv" })),
      ),
    ),
    button("PNG", () => download(`${title}.png`, picture(title, figure, pictureWidth()))),
  );
  const pictureWidth = () => Math.max(LEAST_PICTURE_PIXELS, element.clientWidth - 40);
  let view = plotView(title);
  const element = h(
    "section.card",
    h("header", h("h2", title), tools, note),
    legend,
    view.plot,
    instead,
  );

  function draw() {
    const { plot, asTable } = view;
    const hasRows = figure.rows.length > 0;
    fill(note, figure.note);
    tools.hidden = !hasRows;
    plot.hidden = asTable || !hasRows;
    legend.hidden = plot.hidden || !figure.legend;
    toggle.setAttribute("aria-pressed", asTable);
    plot.style.height = `${figure.height ?? 280}px`;
    fill(
      legend,
      figure.legend?.map(([label, colour, shape = ""]) =>
        h("li", h(`i.key.${shape}`, { style: { color: `var(--${colour})` } }), label),
      ),
    );
    fill(
      instead,
      hasRows
        ? asTable && plainTable(title, figure.rows)
        : empty(figure.empty ?? "Nothing to show"),
    );
    if (figure.onOpen) plot.tabIndex = 0;
    view.show(figure);
  }

  element.show = (next) => {
    figure = next;
    draw();
    return element;
  };
  views.set(element, view);
  // A card that replaces one of the same title takes over its chart, and its choice of table.
  inheriting(element, `chart ${title}`, (old) => {
    view.plot.replaceWith(views.get(old).plot);
    view = views.get(old);
    views.set(element, view);
    if (figure) draw();
  });
  return figure ? element.show(figure) : element;
}

/** The element that ECharts draws on, whenever it has a size. */
function plotView(title) {
  const plot = h("div.plot", {
    role: "img",
    "aria-label": `${title}. The Table button gives its figures.`,
  });
  let chart;
  let figure;
  let isFollowed = false;

  function draw() {
    if (!plot.isConnected) {
      chart?.dispose();
      chart = undefined;
    }
    if (!figure || !plot.clientWidth) return;
    chart ??= echarts.init(plot);
    if (!isFollowed) follow(plot, () => figure);
    isFollowed = true;
    const colours = palette();
    if (chart.getWidth() !== plot.clientWidth || chart.getHeight() !== plot.clientHeight)
      chart.resize();
    chart.setOption(baseOption(colours, figure.option(colours, plot.clientWidth)), {
      replaceMerge: ["series"],
    });
  }

  new ResizeObserver(draw).observe(plot);
  plot.addEventListener("retheme", draw);
  return {
    plot,
    asTable: false,
    show(next) {
      figure = next;
      draw();
    },
  };
}

/** Redraw every chart in the page's present colours. */
export function retheme() {
  for (const plot of document.querySelectorAll(".plot")) plot.dispatchEvent(new Event("retheme"));
}

function plainTable(title, rows) {
  const kind = (name) => (rows.some((row) => typeof row[name] === "number") ? "number" : "");
  return table(
    title,
    rows,
    Object.keys(rows[0]).map((name) => [name, (row) => `${row[name] ?? ""}`, kind(name)]),
  );
}

/** Let the mouse and the keyboard pick a day, and the slider a period. */
function follow(plot, figure) {
  const chart = () => echarts.getInstanceByDom(plot);
  const zoomed = () => {
    const [{ startValue, endValue }] = chart().getOption().dataZoom;
    return [dayAt(startValue + 1), dayAt(endValue - 1)];
  };
  let picked;
  plot.addEventListener("pointerdown", () => {
    if (!figure().onZoom) return;
    const before = `${zoomed()}`;
    const report = () => `${zoomed()}` !== before && setTimeout(figure().onZoom, 0, ...zoomed());
    addEventListener("pointerup", report, { once: true });
  });
  plot.addEventListener("click", ({ offsetX, offsetY, pointerType }) => {
    // A tap shows the day's figures instead; the table of days has the links.
    if (
      !figure().onOpen ||
      pointerType === "touch" ||
      !chart().containPixel("grid", [offsetX, offsetY])
    )
      return;
    const day = dayAt(chart().convertFromPixel({ xAxisIndex: 0 }, offsetX));
    if (figure().days.includes(day)) figure().onOpen(day);
  });
  plot.addEventListener("keydown", (event) => {
    const { days, onOpen } = figure();
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Enter" && picked) onOpen(picked);
    if (!step) return;
    event.preventDefault();
    picked = days.includes(picked) ? (days[days.indexOf(picked) + step] ?? picked) : days.at(-1);
    chart().dispatchAction({
      type: "showTip",
      x: chart().convertToPixel({ xAxisIndex: 0 }, Date.parse(picked)),
      y: 60,
    });
  });
}
