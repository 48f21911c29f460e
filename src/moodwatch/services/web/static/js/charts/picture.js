// A chart as an image that can stand alone, with its title, note and legend.

import * as echarts from "../../vendor/echarts.js";
import { SLIDER_PIXELS, baseOption, palette } from "./style.js";

const SCALE = 2;
const MARGIN = 20;
const LINE = 20;
const RING = "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0";
const DASHES = { dashed: [5, 3], dotted: [2, 3] };

/** The figure is drawn anew, since the chart on the page may be hidden behind its table. */
export function picture(title, { option, note, legend, onZoom, height = 280 }, width) {
  const colours = palette();
  const chart = echarts.init(document.createElement("div"), null, { width, height });
  chart.setOption(baseOption(colours, option(colours, width)));
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  const mark = document.body.dataset.synthetic ? " Synthetic data." : "";
  const words = `${note ?? ""}${mark}`.split(" ").map((word) => [`${word} `]);

  // Lay out words or legend entries in lines, from `top`. Returns where they end.
  function flow(items, top) {
    let [x, y] = [0, top];
    pen.font = `12px ${colours.font}`;
    for (const [label, colour, shape] of items) {
      const size = pen.measureText(label).width + (colour ? 38 : 0);
      if (x && x + size > width) [x, y] = [0, y + LINE];
      if (colour) key(pen, MARGIN + x, y - 4, colours[colour], shape);
      pen.fillStyle = colours.soft;
      pen.fillText(label, MARGIN + x + (colour ? 22 : 0), y);
      x += size;
    }
    return y + LINE;
  }

  const text = () => flow(legend ?? [], flow(words, MARGIN + 34));
  const top = text();
  [canvas.width, canvas.height] = [
    SCALE * (width + 2 * MARGIN),
    SCALE * (top + height + (onZoom ? -SLIDER_PIXELS + 4 : MARGIN)),
  ];
  pen.scale(SCALE, SCALE);
  pen.fillStyle = colours.card;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.font = `600 16px ${colours.font}`;
  pen.fillStyle = colours.ink;
  pen.fillText(title, MARGIN, MARGIN + 12, width);
  text();
  pen.drawImage(chart.renderToCanvas({ pixelRatio: SCALE }), MARGIN, top, width, height);
  chart.dispose();
  return canvas.toDataURL();
}

function key(pen, x, y, colour, shape) {
  pen.save();
  pen.strokeStyle = colour;
  pen.globalAlpha = shape === "area" ? 0.3 : 1;
  pen.lineWidth = ["area", "box", "diamond"].includes(shape) ? 9 : 2.5;
  pen.setLineDash(DASHES[shape] ?? []);
  pen.translate(x + 8, y);
  if (shape === "diamond") pen.rotate(Math.PI / 4);
  const half = ["box", "diamond"].includes(shape) ? 4.5 : 8;
  if (shape === "ring") pen.lineWidth = 1.2;
  pen.stroke(new Path2D(shape === "ring" ? RING : `M${-half} 0H${half}`));
  pen.restore();
}
