// Regions as a ranking and, where they have shapes, as a map.

import * as echarts from "../../vendor/echarts.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, dayRange, interval, joined, plural, signed, topicName } from "../format.js";
import { status } from "../status.js";
import { barsFigure } from "./bars.js";
import { chartCard } from "./card.js";
import { MOOD_SCALE, colourScale, haloLabel, tip } from "./style.js";

const MOST_NAMED = 20;
const ENDS = 10;
const WIDEST_COLOURED = 100; // Points of mood: half of the scale.
const LEAST_WORLD_VIEW = 220; // In the atlas's units, of which the equator has 4,000.
// Countries, their states and the user's outlines overlap, so each kind has its own cards.
const LEVELS = { outline: "area", country: "country", state: "US state", other: "region" };
let shapes;

/** The configured outlines in degrees, then countries and US states, which are already projected. */
export async function loadShapes() {
  shapes ??= (
    await Promise.all([
      get("shapes"),
      fetch("static/vendor/atlas.json").then((file) => file.json()),
    ])
  ).flatMap((collection) => collection.features);
  return shapes;
}

/** Rows have a `region`, `posts`, and the column `name` with its interval. */
export function regionCards(rows, name, shapes, options) {
  const levelOf = new Map(
    shapes.toReversed().map(({ properties }) => [properties.name, properties.level]),
  );
  const byLevel = Map.groupBy(rows, (row) => levelOf.get(row.region) ?? "other");
  const hasFigures = (group, least) => group.filter((row) => row[name] != null).length >= least;
  // One region makes no map, and no ranking of its own.
  const mapped = Object.keys(LEVELS).filter(
    (level) => level !== "other" && hasFigures(byLevel.get(level) ?? [], 2),
  );
  const rest = rows.filter((row) => !mapped.includes(levelOf.get(row.region)));
  const cards = (level) => {
    const features = shapes.filter(({ properties }) => properties.level === level);
    const ranking = rankingCard(byLevel.get(level), name, level, options);
    return h("div.columns", mapCard(byLevel.get(level), name, level, features, options), ranking);
  };
  return h(
    "div.stack",
    mapped.map(cards),
    (hasFigures(rest, 1) || !mapped.length) && rankingCard(rest, name, "other", options),
  );
}

/** `regionCards` for a topic's `ranking`, as /api/regions gives it. */
export const moodByRegion = (topic, { regions, first, last }, shapes) =>
  regionCards(regions, "mood", shapes, {
    title: `Mood on ${topicName(topic)}`,
    measure: "Mood",
    note: `${dayRange(first, last)}. A region needs ${status.min_posts} scored posts.`,
  });

const describe = (row, name, show) => [
  ["95% interval", interval(row[`${name}_low`], row[`${name}_high`], show)],
  ["Posts", count(row.posts)],
];

function rankingCard(rows, name, level, { title, measure, note, scale, show = signed }) {
  const ranked = rows.filter((row) => row[name] != null);
  const isCut = ranked.length > 2 * ENDS;
  const drawn = isCut ? [...ranked.slice(0, ENDS), ...ranked.slice(-ENDS)] : ranked;
  const thin = rows.length - ranked.length;
  return chartCard(
    `${title}, by ${LEVELS[level]}`,
    barsFigure(drawn, "region", name, {
      rows: drawn.length ? rows : [],
      measure,
      show,
      describe: (row) => describe(row, name, show),
      ranged: true,
      scale: scale ?? (name === "mood" ? MOOD_SCALE : undefined),
      empty: "No region has enough posts",
      note: joined(
        " ",
        level === "other" && note,
        drawn.length && "Lines are 95% intervals.",
        isCut && `These are the ${ENDS} highest and the ${ENDS} lowest of ${ranked.length}.`,
        thin && drawn.length && `The table also has ${plural(thin, "region")} with too few posts.`,
      ),
    }),
  );
}

function mapCard(rows, name, level, features, { title, measure, note, show = signed }) {
  const byName = new Map(rows.map((row) => [row.region, row]));
  // A colour shows no interval, so a mood that rests on one or two authors gets none.
  const isVague = (row) => name === "mood" && row?.mood_high - row?.mood_low > WIDEST_COLOURED;
  const figureOf = ({ properties }) => {
    const row = byName.get(properties.name);
    return isVague(row) ? null : row?.[name];
  };
  // A place too small to see is a disc, which is drawn only when it has a figure.
  const drawn = features.filter(
    (feature) => !feature.properties.small || figureOf(feature) != null,
  );
  const known = drawn.filter((feature) => figureOf(feature) != null);
  const tooltip = (region, row) =>
    row?.[name] == null
      ? tip(region, [measure, "Too few posts"], ["Posts", count(row?.posts ?? 0)])
      : tip(region, [measure, show(row[name])], ...describe(row, name, show));

  function option(colours) {
    const map = `${level} ${drawn.map(({ properties }) => properties.name)}`;
    if (!echarts.getMap(map))
      echarts.registerMap(map, { type: "FeatureCollection", features: drawn });
    const isNamed = level === "outline" && drawn.length <= MOST_NAMED;
    const label = haloLabel(colours, { show: isNamed, formatter: ({ name }) => name });
    return {
      visualMap: colourScale(colours, known.map(figureOf), show),
      tooltip: { formatter: ({ name: region }) => tooltip(region, byName.get(region)) },
      series: {
        type: "map",
        map,
        left: 0,
        right: 0,
        top: 4,
        bottom: 40,
        preserveAspect: "contain",
        clip: true,
        aspectScale: level === "outline" ? Math.cos((corners(known)[0][1] * Math.PI) / 180) : 1,
        boundingCoords: level === "country" ? around(known) : undefined,
        selectedMode: false,
        data: known.map((feature) => ({
          name: feature.properties.name,
          value: figureOf(feature),
          itemStyle: { borderColor: colours.soft, borderWidth: 0.7 },
        })),
        itemStyle: { areaColor: colours.card, borderColor: colours.edge, borderWidth: 0.5 },
        label,
        labelLayout: { hideOverlap: true },
        emphasis: {
          label,
          itemStyle: { areaColor: "inherit", borderColor: colours.ink, borderWidth: 1.5 },
        },
      },
    };
  }

  return chartCard(`${title}, on the ${level === "state" ? "US " : ""}map`, {
    note: `${note} Blank areas have too few posts or authors.`,
    rows: known.length ? rows : [],
    empty: "No region has enough authors",
    option,
    height: Math.min(480, 0.8 * innerWidth),
  });
}

/** The points of each feature's first ring, which in the atlas is its mainland. */
const corners = (features) =>
  features.flatMap(({ geometry: { type, coordinates } }) =>
    type === "Polygon" ? coordinates[0] : coordinates[0][0],
  );

/** A window on the world that holds these countries, as its top left and bottom right. */
function around(features) {
  const points = corners(features);
  const [[x, wide], [y, tall]] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return [(low + high) / 2, 0.53 * Math.max(high - low, LEAST_WORLD_VIEW)];
  });
  const across = Math.max(wide, 1.5 * tall);
  const down = across / 1.5;
  return [
    [x - across, y + down],
    [x + across, y - down],
  ];
}
