// What htmx's polling needs to be trusted and to stay out of the way.

const showLost = (lost) => {
  document.getElementById("connection-lost").hidden = !lost;
  document.getElementById("live").classList.toggle("is-lost", lost);
};

document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden) event.preventDefault();
});

let selectedAt = 0;
document.addEventListener("selectionchange", () => {
  selectedAt = getSelection().isCollapsed ? 0 : Date.now();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // A swap would swallow a click under way, or the address that someone is about to copy.
  if (detail.target.matches(":active") || Date.now() - selectedAt < 10000) detail.shouldSwap = false;
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  // Signed out, or the thing is gone: the whole page will say which.
  if ([401, 404].includes(detail.xhr.status)) location.reload();
  else showLost(!detail.successful);
});
