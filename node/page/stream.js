// Follows the server's stream. A browser opens only six connections to one server, so one tab holds
// the stream and passes it on to the others.

/** @import { Landing, Showing } from "./scene.js" */
/** @typedef {Showing | "beat" | "lost" | "hello"} Message */

/** The server sends something every 4 s. */
const SILENT_AFTER_MS = 12_000;
const BETWEEN_LANDINGS_MS = 10_000;

/** @param {(showing: Showing | undefined, isLost: boolean) => void} show */
export function follow(show) {
  const tabs = new BroadcastChannel(location.pathname);
  /** @type {Showing | undefined} */
  let latest;
  let isLost = false;
  let silence = setTimeout(() => takeIn("lost"), SILENT_AFTER_MS);

  /** @param {Message} message */
  function takeIn(message) {
    if (message === "hello") return;
    clearTimeout(silence);
    silence = setTimeout(() => takeIn("lost"), SILENT_AFTER_MS);
    const wasLost = isLost;
    isLost = message === "lost";
    if (typeof message === "object") latest = message;
    if (typeof message === "object" || isLost !== wasLost) show(latest, isLost);
  }

  /** @param {Message} message */
  function share(message) {
    takeIn(message);
    tabs.postMessage(message);
  }

  tabs.addEventListener("message", ({ data }) => takeIn(data));
  tabs.postMessage("hello");
  navigator.locks.request(location.pathname, () => {
    const events = new EventSource("events");
    events.addEventListener("message", ({ data }) => share(JSON.parse(data)));
    events.addEventListener("beat", () => share("beat"));
    events.addEventListener("error", () => share("lost"));
    tabs.addEventListener("message", ({ data }) => {
      if (data !== "hello") return;
      if (latest) tabs.postMessage(latest);
      if (isLost) tabs.postMessage("lost");
    });
    // The lock passes to another tab when this one closes.
    return new Promise(() => {});
  });
}

/**
 * Comparing all pairs of branches is costly, so it is asked for only while the tab can be seen.
 * @param {(landing: Landing) => void} show
 */
export async function followLanding(show) {
  for (;;) {
    while (document.hidden) {
      await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    }
    // If the server or the daemon has gone, the stream says so, and the last answer stays.
    const answer = await fetch("branches").catch(() => undefined);
    const landing = await answer?.json().catch(() => undefined);
    if (landing) show(landing);
    await new Promise((resume) => setTimeout(resume, BETWEEN_LANDINGS_MS));
  }
}
