// The frame: navigation, signing in, the theme, and the state of the connection.

import { post, refresh, request, submitting } from "./api.js";
import { retheme } from "./charts/card.js";
import { connect } from "./connection.js";
import { fill, h } from "./dom.js";
import { joined } from "./format.js";
import { isInUse, keepingState } from "./keep.js";
import { alerts } from "./pages/alerts.js";
import { attitudes } from "./pages/attitudes.js";
import { bots } from "./pages/bots.js";
import { compare } from "./pages/compare.js";
import { correlate } from "./pages/correlate.js";
import { day } from "./pages/day.js";
import { emotions } from "./pages/emotions.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { queries } from "./pages/queries.js";
import { releases } from "./pages/releases.js";
import { stories } from "./pages/stories.js";
import { superdiversity } from "./pages/superdiversity.js";
import { topic } from "./pages/topic.js";
import { words } from "./pages/words.js";
import { badge, field, nothing, problem } from "./parts.js";
import { current, link } from "./route.js";
import { start } from "./start.js";
import { status } from "./status.js";

// Each page is a function from the address's parameters and the server's status to elements.
const PAGES = {
  "": overview,
  topic,
  day,
  stories,
  compare,
  alerts,
  queries,
  releases,
  attitudes,
  superdiversity,
  bots,
  emotions,
  words,
  correlate,
  models,
};
const MENU = {
  Monitor: {
    "": "Overview",
    topic: "Topic",
    stories: "Stories",
    compare: "Compare",
    alerts: "Alerts",
  },
  Publish: { queries: "Queries", releases: "Releases" },
  Study: {
    attitudes: "Attitudes",
    superdiversity: "Superdiversity",
    bots: "Automated posts",
    emotions: "Emotions",
    words: "Keywords",
    correlate: "Outside series",
    models: "Models",
  },
};

const [main, nav, banner, pulse, signOut] = ["page", "nav", "banner", "pulse", "sign-out"].map(
  (id) => document.getElementById(id),
);
const hasData = () => Boolean(status.last && status.topics.length);
// What every page was drawn for: whether there are posts, and of which topics.
let drawnFor;
let lastNews;

function drawPage() {
  const { page, search } = current();
  const section = page === "day" ? "topic" : page;
  fill(
    nav,
    Object.entries(MENU).map(([group, pages]) => [
      h("span.group", group),
      Object.entries(pages).map(([name, label]) =>
        h("a", { href: link(name), "aria-current": name === section && "page" }, label),
      ),
    ]),
  );
  nav.scrollLeft = (nav.querySelector("[aria-current]")?.offsetLeft ?? 0) - 100;
  try {
    if (!Object.hasOwn(PAGES, page)) fill(main, nothing("There is no such page"));
    else fill(main, hasData() ? PAGES[page](search, status) : start());
  } catch (error) {
    fill(main, problem(error));
  }
  document.title = joined(" · ", main.querySelector("h1")?.textContent, "moodwatch");
}

/** Go to the view in the address. A picker that led there keeps the focus. */
function navigate() {
  const name = main.contains(document.activeElement) && document.activeElement.name;
  drawPage();
  const picker = [...main.querySelectorAll(".heading [name]")].find((next) => next.name === name);
  (picker ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function signIn() {
  drawnFor = undefined;
  signOut.hidden = true;
  fill(nav);
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const output = h("div.stack");
  const onsubmit = submitting(output, "Checking…", async () => {
    await post("session", { token: token.value });
    location.reload();
  });
  fill(
    main,
    h(
      "form.card.sign-in",
      { onsubmit },
      h("h1", "Sign in"),
      field("This server's token", token),
      h("button.primary", "Sign in"),
      output,
    ),
  );
  token.focus();
}

/** Change a status region only when its words change, since screen readers announce it. */
function announce(region, content) {
  if (region.textContent !== (content?.textContent ?? "")) fill(region, content);
}

const runningTasks = () =>
  Object.values(status.tasks ?? {}).filter((task) => task.state === "running").length;

function onNews(news) {
  const running = runningTasks();
  Object.assign(status, news.status);
  const hasTaskEnded = runningTasks() < running;
  const [stage, text] = [[hasData(), status.topics], news].map((part) => JSON.stringify(part));
  if (stage !== drawnFor && !(drawnFor && isInUse(main))) {
    if (drawnFor) keepingState(main, drawPage);
    else navigate();
    drawnFor = stage;
  } else if (!news.revision || text !== lastNews || hasTaskEnded)
    refresh(news.revision, hasTaskEnded);
  lastNews = text;
  document.body.classList.remove("stale");
  if (status.synthetic) document.body.dataset.synthetic = "yes";
  signOut.hidden = !status.has_token;
  announce(banner, status.synthetic ? synthetic() : null);
  announce(pulse, collection());
}

const synthetic = () =>
  h(
    "p",
    h("strong", "Synthetic data. "),
    "Invented posts through the real pipeline, on a fast clock.",
  );

function collection() {
  const feeds = status.sources.filter((source) => source.live);
  if (!feeds.length) return badge("Archive");
  return feeds.some((feed) => feed.stalled) ? badge("Stalled", "alarm") : badge("● Live", "good");
}

function onLost(error) {
  const isLockedOut = error.status === 401;
  lastNews = undefined;
  document.body.classList.toggle("stale", !isLockedOut);
  announce(
    banner,
    isLockedOut ? null : h("p.problem", `Not updating: ${error.message}. Trying again.`),
  );
  announce(pulse, isLockedOut ? null : badge("Offline", "alarm"));
  if (isLockedOut && !main.querySelector(".sign-in")) signIn();
}

const connection = connect(onNews, onLost);
signOut.addEventListener("click", async () => {
  await request("session", { method: "DELETE" });
  connection.checkAll();
  location.reload();
});

const dark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement.dataset;
if (localStorage.theme) root.theme = localStorage.theme;
dark.addEventListener("change", retheme);
document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.theme ? root.theme === "dark" : dark.matches;
  root.theme = localStorage.theme = isDark ? "light" : "dark";
  retheme();
});
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", () => drawnFor && navigate());
