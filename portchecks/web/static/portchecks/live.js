// Keeps #live current. The server says when the team has changed, and the page fetches itself.

const live = document.getElementById("live");
const SILENCE_MS = 25000; // The server pings every ten seconds.
const POLL_MS = 5000; // For a page with no stream.
const HIDDEN_POLL_MS = 60000;
const MIN_GAP_MS = 700;

let stream = null;
const streams = Boolean(live?.dataset.events);
let heardAt = 0;
let loadedAt = Date.now();
let wanted = false;
let loading = false;
let selectedAt = 0;

function showLost(lost) {
  document.getElementById("connection-lost").hidden = !lost;
  live.classList.toggle("is-lost", lost);
}

function listen() {
  heardAt = Date.now();
  stream = new EventSource(live.dataset.events);
  stream.addEventListener("ping", () => (heardAt = Date.now()));
  stream.onmessage = () => {
    heardAt = Date.now();
    wanted = true;
  };
  // The refresh tells a lost connection from lost access, and from a server with no streams.
  stream.onerror = () => {
    wanted = true;
    if (stream.readyState === EventSource.CLOSED) hangUp();
  };
}

function hangUp() {
  stream?.close();
  stream = null;
}

function step() {
  const now = Date.now();
  // A browser allows six connections to a host, so a tab that nobody sees gives up its own.
  if (document.hidden) hangUp();
  else if (stream && now - heardAt > SILENCE_MS) hangUp();
  else if (streams && !stream && now - heardAt > POLL_MS) listen();

  const ownPace = Number(document.getElementById("facts")?.dataset.refreshIn) || Infinity;
  const isStreaming = stream?.readyState === EventSource.OPEN && !live.matches(".is-lost");
  const pace = document.hidden ? HIDDEN_POLL_MS : Math.min(ownPace, isStreaming ? Infinity : POLL_MS);
  // A swap would swallow a click under way, or the address that someone is about to copy.
  const isBusy = live.matches(":active") || now - selectedAt < 10000;
  if ((wanted || now - loadedAt > pace) && !loading && !isBusy && now - loadedAt > MIN_GAP_MS) {
    [wanted, loading] = [false, true];
    htmx.trigger(live, "refresh");
  }
}

function showAges() {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  for (const time of live.querySelectorAll("time[data-age]")) {
    time.shownAt ??= loadedAt;
    const age = Number(time.dataset.age) + (Date.now() - time.shownAt) / 1000;
    const [size, unit] = units.find(([size]) => Math.abs(age) >= size) ?? units.at(-1);
    const span = `${Math.floor(Math.abs(age) / size)} ${unit}`;
    if ("lasting" in time.dataset) time.textContent = span;
    else time.textContent = age > -1 ? `${span} ago` : `in ${span}`;
  }
}

function showProblemsInTab() {
  const icon = document.getElementById("favicon");
  const count = Number(document.getElementById("facts")?.dataset.problems ?? 0);
  icon.dataset.usual ??= icon.href;
  document.title = (count ? `(${count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
    <rect width="32" height="32" rx="8" fill="#b4232c"/><text x="16" y="24" font-size="22"
    font-family="sans-serif" font-weight="bold" fill="#fff" text-anchor="middle">
    ${count > 99 ? "!!" : count}</text></svg>`;
  icon.href = count ? `data:image/svg+xml,${encodeURIComponent(svg)}` : icon.dataset.usual;
}

async function actInPlace(event) {
  event.preventDefault();
  const toast = document.getElementById("toast");
  const request = { method: "POST", body: new FormData(event.target), headers: { "HX-Request": "true" } };
  const response = await fetch(event.submitter.formAction, request).catch(() => null);
  toast.textContent = response?.ok ? await response.text() : "That did not work. Reload the page.";
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (toast.textContent = ""), 6000);
  wanted = true;
}

if (live) {
  let opened = [];
  live.addEventListener("htmx:beforeSwap", () => {
    opened = [...live.querySelectorAll("details[open], [data-keep]:checked")].map(({ id }) => id);
  });
  live.addEventListener("htmx:afterSwap", () => {
    for (const id of opened) Object.assign(document.getElementById(id) ?? {}, { open: true, checked: true });
    showProblemsInTab();
  });
  live.addEventListener("htmx:afterRequest", ({ detail }) => {
    [loading, loadedAt] = [false, Date.now()];
    // Signed out, or the thing is gone: the whole page will say which.
    if ([401, 403, 404].includes(detail.xhr.status)) location.reload();
    else showLost(!detail.successful);
  });
  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    selectedAt = !selection.isCollapsed && live.contains(selection.anchorNode) ? Date.now() : 0;
  });
  document.addEventListener("visibilitychange", () => (heardAt = 0));
  addEventListener("offline", () => (wanted = true));
  addEventListener("pagehide", hangUp);
  document.getElementById("act").addEventListener("submit", actInPlace);
  setInterval(step, 100);
  setInterval(showAges, 1000);
  showProblemsInTab();
}
