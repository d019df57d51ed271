// Refreshes the page in place. Without this script, a <noscript> rule reloads it.
"use strict";

const interval = 5000;
const pause = document.getElementById("pause");
const offline = document.getElementById("offline");
let paused = false;
let loading = false;

function showTime(time) {
  const shown = document.getElementById("updated");
  shown.dateTime = time.dateTime;
  shown.textContent = "Updated " + new Date(time.dateTime).toLocaleTimeString();
}

// A refresh would take away what the reader has selected.
function selecting() {
  return !getSelection().isCollapsed;
}

function replace(old, fresh) {
  const closed = new Set([...old.querySelectorAll("details:not([open])")].map((d) => d.dataset.key));
  for (const details of fresh.querySelectorAll("details")) details.open = !closed.has(details.dataset.key);
  const focusable = (main) => [...main.querySelectorAll("a, summary")];
  const focused = focusable(old).indexOf(document.activeElement);
  old.replaceWith(fresh);
  focusable(fresh)[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  if (paused || loading || document.hidden || selecting()) return;
  loading = true;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const time = page.getElementById("updated");
    if (!response.ok || !time) throw new Error("not the status page");
    offline.hidden = true;
    if (paused || selecting()) return;
    replace(document.querySelector("main"), page.querySelector("main"));
    showTime(time);
  } catch {
    offline.hidden = false;
  } finally {
    loading = false;
  }
}

pause.hidden = false;
pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
  refresh();
});
document.addEventListener("visibilitychange", refresh);
showTime(document.getElementById("updated"));
setInterval(refresh, interval);
