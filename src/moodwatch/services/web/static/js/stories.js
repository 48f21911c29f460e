// How a story is worded and listed.

import { h } from "./dom.js";
import { count, interval, moment, plural, sentence, signed, topicName } from "./format.js";
import { badge } from "./parts.js";
import { link } from "./route.js";

/** Its leading words. Links are long, so they come only if there is nothing else. */
export function storyName({ words }, most = 4) {
  const plain = words.filter((word) => !word.includes("/"));
  return (plain.length ? plain : words).slice(0, most).join(", ");
}

export const storyLink = (story, most) =>
  h("a", { href: link("stories", { topic: story.topic, id: story.id }) }, storyName(story, most));

export const natureBadge = ({ nature }) =>
  nature !== "many voices" && badge(`Mostly ${nature}`, "warn");

export const storySize = ({ posts, authors, sampled }) =>
  `${sampled ? "about " : ""}${plural(posts, "post")}${authors ? ` by ${plural(authors, "author")}` : ""}`;

const storyMood = ({ mood, mood_low, mood_high }) =>
  mood != null &&
  `mood ${signed(mood, 0)} (${interval(mood_low, mood_high, (end) => signed(end, 0))})`;

export const storyEmotions = ({ emotions }) => Object.keys(emotions).join(", ");

/** The local day of a moment, as 2024-03-01. */
export const localDay = (time, timeZone) =>
  new Date(time).toLocaleDateString("sv-SE", { timeZone });

export const storyList = (stories, { timezone, topics }) =>
  h(
    "ul.list",
    stories.map((story) =>
      h(
        "li",
        h("div.row", h("strong", storyLink(story, 6)), natureBadge(story)),
        h(
          "p.note",
          [
            topics.length > 1 && sentence(topicName(story.topic)),
            `from ${moment(story.start, timezone)}`,
            storySize(story),
            storyMood(story),
            storyEmotions(story),
          ]
            .filter(Boolean)
            .join(" · "),
        ),
      ),
    ),
  );

export const storyFigure = ({ posts, sampled }) => `${sampled ? "≈" : ""}${count(posts)}`;
