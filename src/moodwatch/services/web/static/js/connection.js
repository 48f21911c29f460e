// The line to the server: its pushed changes, and whether it is still there.

import { request } from "./api.js";

// The server speaks every 2 seconds. A silence and a failed check add up to under 10.
const SILENCE_MS = 5000;
const CHECK_MS = 3500;
const RETRY_MS = 2000;

/**
 * Call `onNews({ status, revision })` with what the server says, or `onLost(error)`, while the tab
 * is in view. A browser has six connections to a server, so its tabs share one stream of events.
 */
export function connect(onNews, onLost) {
  const tabs = new BroadcastChannel(`moodwatch ${location.pathname}`);
  let silence;
  let inView;
  let heard = 0;

  /** Ask for the status, which finds out what is wrong, or stands in for events that do not come. */
  async function check() {
    clearTimeout(silence);
    const attempt = ++heard;
    try {
      const status = await request("status", { signal: AbortSignal.timeout(CHECK_MS) });
      if (attempt === heard) hear({ status });
    } catch (error) {
      if (attempt !== heard) return;
      onLost(error);
      silence = setTimeout(check, RETRY_MS);
    }
  }

  function hear(news) {
    if (document.hidden) return;
    if (!news.status) return check();
    heard++;
    clearTimeout(silence);
    silence = setTimeout(check, SILENCE_MS);
    onNews(news);
  }

  const share = (news) => {
    tabs.postMessage(news);
    hear(news);
  };

  function follow() {
    inView?.abort();
    clearTimeout(silence);
    heard++;
    if (document.hidden) return;
    inView = new AbortController();
    const { signal } = inView;
    const lead = () => stream(signal, share);
    // Locks need HTTPS or localhost. Elsewhere each tab in view has its own stream.
    (navigator.locks?.request(tabs.name, { signal }, lead) ?? lead()).catch(() => {});
    check();
  }

  tabs.onmessage = ({ data }) => hear(data);
  addEventListener("visibilitychange", follow);
  follow();
  return { checkAll: () => share({}) };
}

/** Pass on the server's events until `signal` says to stop. A broken stream passes on `{}`. */
function stream(signal, onEvent) {
  let source;
  let timer;
  const reopenIn = (wait) => {
    clearTimeout(timer);
    timer = setTimeout(open, wait);
  };
  function open() {
    source?.close();
    source = new EventSource("api/events");
    reopenIn(3 * SILENCE_MS);
    source.onmessage = ({ data }) => {
      reopenIn(3 * SILENCE_MS);
      onEvent(JSON.parse(data));
    };
    source.onerror = () => {
      source.close();
      reopenIn(RETRY_MS);
      onEvent({});
    };
  }
  open();
  return new Promise((resolve) =>
    signal.addEventListener("abort", () => {
      source.close();
      clearTimeout(timer);
      resolve();
    }),
  );
}
