// Heat maps, scatter plots and networks.

import { axis, colourScale, haloLabel, tip } from "./style.js";

const distinct = (rows, name) => [...new Set(rows.map((row) => row[name]))];

/** A cell for each row, placed by its columns `x` and `y`. `mark(row)` is written in it. */
export function heatFigure(
  rows,
  [x, y, name],
  { show, measure, mark, reach, showX = String, describe = () => [], ...figure },
) {
  const cells = rows.filter((row) => row[name] != null);
  const [xs, ys] = [distinct(rows, x).sort((a, b) => (a > b) - (a < b)), distinct(rows, y)];
  reach ??= Math.max(...cells.map((row) => Math.abs(row[name])));
  return {
    rows: cells.length ? rows : [],
    height: 86 + Math.max(24, Math.min(44, 200 / ys.length)) * ys.length,
    option: (colours, width) => ({
      grid: { left: 4, right: 8, top: 4, bottom: 68 },
      xAxis: axis(colours, "category", { data: xs.map(showX), axisLine: { show: false } }),
      yAxis: axis(colours, "category", {
        data: ys,
        inverse: true,
        axisLine: { show: false },
        axisLabel: { color: colours.ink, interval: 0, width: width * 0.35, overflow: "truncate" },
      }),
      visualMap: colourScale(colours, [-reach, reach], show),
      tooltip: {
        formatter: ({ dataIndex: n }) =>
          tip(
            `${cells[n][y]}, ${showX(cells[n][x])}`,
            [measure, show(cells[n][name])],
            ...describe(cells[n]),
          ),
      },
      series: {
        type: "heatmap",
        data: cells.map((row) => ({
          value: [xs.indexOf(row[x]), ys.indexOf(row[y]), row[name]],
          label: { color: Math.abs(row[name]) > 0.65 * reach ? colours.card : colours.ink },
        })),
        label: {
          show: Boolean(mark),
          fontSize: 11,
          formatter: ({ dataIndex }) => mark(cells[dataIndex], (0.65 * width) / xs.length),
        },
        itemStyle: { borderColor: colours.card, borderWidth: 2 },
      },
    }),
    ...figure,
  };
}

/** A point for each row. `x` and `y` are `[column, axis title, format]`. */
export function scatterFigure(rows, label, x, y, figure) {
  const points = rows.filter((row) => row[x[0]] != null && row[y[0]] != null);
  const few = points.length <= 60;
  return {
    rows: points,
    height: 360,
    option: (colours) => ({
      grid: { left: 60, right: 24, top: 18, bottom: 48 },
      xAxis: axis(colours, "value", { name: x[1], scale: true }),
      yAxis: axis(colours, "value", { name: y[1], scale: true, nameGap: 42 }),
      tooltip: {
        formatter: ({ dataIndex: n }) =>
          tip(
            points[n][label],
            ...[x, y].map(([name, title, show]) => [title, show(points[n][name])]),
          ),
      },
      series: [
        {
          type: "scatter",
          data: points.map((row) => [row[x[0]], row[y[0]]]),
          symbolSize: few ? 10 : 6,
          itemStyle: { color: colours.accent, opacity: few ? 0.9 : 0.45 },
          label: {
            show: few,
            position: "top",
            color: colours.soft,
            fontSize: 11,
            formatter: ({ dataIndex }) => points[dataIndex][label],
          },
          labelLayout: { hideOverlap: true },
        },
      ],
    }),
    ...figure,
  };
}

/**
 * Nodes are `{ name, colour, size }`, optionally with a `symbol` and tooltip `pairs`. Edges are
 * rows. Nodes that come with an `x` and `y` are named; others are laid out by their links.
 */
export function networkFigure(nodes, edges, figure) {
  const places = new Map(nodes.map((node, n) => [node.name, n]));
  const named = nodes[0]?.x != null;
  return {
    rows: edges,
    height: 420,
    option(colours, width) {
      const room = Math.min(width, 460) / Math.sqrt(nodes.length);
      return {
        tooltip: { formatter: ({ dataIndex: n }) => tip(nodes[n].name, ...(nodes[n].pairs ?? [])) },
        series: {
          type: "graph",
          layout: named ? "none" : "force",
          preserveAspect: "contain",
          left: 40,
          right: 40,
          top: 16,
          bottom: 26,
          force: {
            initLayout: "circular",
            layoutAnimation: false,
            repulsion: Math.min(1.5, 0.55 + (0.1 * edges.length) / nodes.length) * room,
            edgeLength: 0.8 * room,
            gravity: 0.25,
          },
          data: nodes.map(({ x, y, symbol, size, colour }) => ({
            x,
            y,
            symbol,
            symbolSize: size,
            itemStyle: { color: colours[colour] },
          })),
          links: edges.map((edge) => ({
            source: places.get(edge.source),
            target: places.get(edge.target),
            tooltip: { show: false },
          })),
          label: haloLabel(colours, {
            show: named,
            position: "bottom",
            formatter: ({ dataIndex }) => nodes[dataIndex].name,
          }),
          itemStyle: { borderColor: colours.card, borderWidth: 1 },
          lineStyle: { color: colours.soft, opacity: named ? 0.35 : 0.18, width: 0.8 },
          emphasis: { focus: "adjacency" },
        },
      };
    },
    ...figure,
  };
}
