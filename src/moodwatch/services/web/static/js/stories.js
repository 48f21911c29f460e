// How a story is worded and listed.

import { h } from "./dom.js";
import { count, interval, joined, moment, plural, sentence, signed, topicName } from "./format.js";
import { badge } from "./parts.js";
import { pageLink } from "./route.js";

/** Its leading words. Links are long, so they come only if there is nothing else. */
export function storyName({ words }, most = 4) {
  const plain = words.filter((word) => !word.includes("/"));
  return (plain.length ? plain : words).slice(0, most).join(", ");
}

export const storyLink = (story, most) =>
  pageLink(storyName(story, most), "stories", { topic: story.topic, id: story.id });

export const natureBadge = ({ nature }) =>
  nature !== "many voices" && badge(`Mostly ${nature}`, "warn");

const storySize = ({ posts, authors, sampled }) =>
  `${sampled ? "about " : ""}${plural(posts, "post")}${authors ? ` by ${plural(authors, "author")}` : ""}`;

export const moodInterval = (story) =>
  interval(story.mood_low, story.mood_high, (end) => signed(end, 0));

const storyMood = (story) =>
  story.mood != null && `mood ${signed(story.mood, 0)} (${moodInterval(story)})`;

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
          joined(
            " · ",
            topics.length > 1 && sentence(topicName(story.topic)),
            `from ${moment(story.start, timezone)}`,
            storySize(story),
            storyMood(story),
            storyEmotions(story),
          ),
        ),
      ),
    ),
  );

export const storyFigure = ({ posts, sampled }) => `${sampled ? "≈" : ""}${count(posts)}`;
