// Refreshes the page in place. Without this script, a <noscript> rule reloads it.
"use strict";

const interval = 5000;
// An answer that takes longer than this is warned of, and still waited for.
const overdue = 3500;
// A page that waits for its first figures asks this often, so many times.
const hurriedInterval = 500;
const hurriedTries = 20;

const pause = document.getElementById("pause");
const pausedNotice = document.getElementById("paused");
const offline = document.getElementById("offline");
let paused = false;
let loading = false;
let timeout = 30000;
let hurried = 0;
let next;

function showTime(time) {
  const shown = document.getElementById("updated");
  shown.dateTime = time.dateTime;
  shown.textContent = "Updated " + new Date(time.dateTime).toLocaleTimeString();
}

// A refresh would take away what the reader has selected.
function held() {
  return paused || !getSelection().isCollapsed;
}

function showHeld() {
  const text = paused ? "Paused. Press Resume to see new values." : "Paused while text is selected.";
  if (pausedNotice.textContent !== text) pausedNotice.textContent = text;
  pausedNotice.hidden = !held();
}

const keys = ["data-key", "data-scheduler", "data-partition", "data-job-partition", "data-dispatcher", "data-queue", "data-resource",
  "data-owners", "data-owner", "data-host", "data-gpu", "data-source", "data-export", "id", "href"];

// Maps a name, which is the same for the same thing in the next page, to each element that has one.
function identify(parent, path = "", found = new Map()) {
  for (const element of parent.children) {
    const key = keys.find((k) => element.hasAttribute(k));
    let name = path;
    if (key || element.tagName === "SUMMARY") {
      name += JSON.stringify([element.tagName, key && element.getAttribute(key)]);
      while (found.has(name)) name += "+";
      found.set(name, element);
    }
    identify(element, name, found);
  }
  return found;
}

// Returns the distance that most of what was in view has moved. No single row can tell, as it may have changed places.
function commonShift(tops, elements) {
  const votes = new Map();
  let best = { count: 0, shift: 0 };
  for (const [name, top] of tops) {
    const element = elements.get(name);
    if (!element?.getClientRects().length) continue;
    const shift = element.getBoundingClientRect().top - top;
    const count = (votes.get(Math.round(shift)) ?? 0) + 1;
    votes.set(Math.round(shift), count);
    if (count > best.count) best = { count, shift };
  }
  return best.shift;
}

function replace(old, fresh) {
  const before = identify(old);
  const after = identify(fresh);
  const tops = new Map();
  let focused;
  for (const [name, element] of before) {
    if (element === document.activeElement) focused = name;
    if (element.tagName === "DETAILS" && after.has(name)) after.get(name).open = element.open;
    const box = element.getBoundingClientRect();
    if (scrollY > 0 && element.tagName !== "A" && box.bottom > 0 && box.top < innerHeight) tops.set(name, box.top);
  }
  old.replaceWith(fresh);
  after.get(focused)?.focus({ preventScroll: true });
  const shift = commonShift(tops, after);
  if (shift) scrollBy(0, shift);
}

async function load() {
  const warning = setTimeout(() => (offline.hidden = false), overdue);
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(timeout) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok || !page.getElementById("updated")) throw new Error("not the status page");
    offline.hidden = true;
    return page;
  } catch (error) {
    offline.hidden = false;
    if (error.name === "TimeoutError") timeout = Math.min(2 * timeout, 120000);
  } finally {
    clearTimeout(warning);
  }
}

// A page that is held goes on asking, so that it can say when the collector has gone.
async function poll() {
  if (loading) return;
  const began = performance.now();
  if (!document.hidden) {
    loading = true;
    const page = await load();
    loading = false;
    if (page && !held()) {
      replace(document.querySelector("main"), page.querySelector("main"));
      showTime(page.getElementById("updated"));
    }
  }
  schedule(performance.now() - began);
}

function schedule(spent) {
  hurried = document.querySelector("main[data-waiting]") ? hurried + 1 : 0;
  clearTimeout(next);
  next = setTimeout(poll, 0 < hurried && hurried <= hurriedTries ? hurriedInterval : Math.max(interval - spent, 1000));
}

function refresh() {
  if (!held()) poll();
}

pause.hidden = false;
pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
  showHeld();
  refresh();
});
document.addEventListener("selectionchange", showHeld);
document.addEventListener("visibilitychange", poll);
showTime(document.getElementById("updated"));
schedule(0);
