// What every page shows until the store has posts.

import { loaded } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { heading, nothing } from "./parts.js";
import { rejections } from "./rejections.js";
import { rowsRead, status } from "./status.js";

export const start = () => [
  heading("No posts yet", "This page will follow by itself."),
  loaded(() => [status.sources, status.topics], advice),
  rejections(),
];

function advice([sources, topics]) {
  const feed = sources.find((source) => source.live);
  const folder = feed?.name.match(/^folder (.*)/s)?.[1];
  const filtered =
    rowsRead("filtered") > 0 &&
    ` Posts read so far: ${count(rowsRead("filtered"))}. None matched a topic (${topics.join(", ")}).`;
  if (folder)
    return nothing(
      "Waiting for files",
      "Put CSV, JSON or Parquet files of posts in ",
      h("code", folder),
      ".",
      filtered,
    );
  if (feed) return nothing(`Waiting for posts from ${feed.name}`, filtered);
  return nothing(
    "Nothing is collecting",
    "Read an archive with ",
    h("code", "moodwatch run FILE"),
    ", or follow a feed or a folder with ",
    h("code", "moodwatch watch SOURCE"),
    ".",
    filtered,
  );
}
