// The dashboard's selection, which outlives refreshes, and warnings while ports are typed.

const bulk = document.getElementById("bulk");
const ticked = new Set();

function showSelection() {
  const boxes = [...document.querySelectorAll("[data-server]")];
  for (const box of boxes) box.checked = bulk.elements.all.checked || ticked.has(box.dataset.server);
  const page = document.getElementById("tick-page");
  if (page) page.checked = boxes.every((box) => box.checked);
  const matching = Number(document.getElementById("facts").dataset.matching).toLocaleString("en");
  document.getElementById("bulk-matching").textContent = matching;
  document.getElementById("bulk-count").textContent = `${bulk.elements.all.checked ? matching : ticked.size} selected`;
  bulk.hidden = !ticked.size;
  const needed = { interval: "interval", tag: "tags", untag: "tags", profile: "profile", parent: "parent" }[bulk.elements.action.value];
  for (const label of bulk.querySelectorAll("[data-for]")) label.hidden = label.dataset.for !== needed;
}

if (bulk) {
  // On a slow connection, the page can be used before this script arrives.
  for (const box of document.querySelectorAll("[data-server]:checked")) ticked.add(box.dataset.server);
  showSelection();
  document.addEventListener("change", ({ target }) => {
    if (target.matches(".tick")) {
      const boxes = target.dataset.server ? [target] : document.querySelectorAll("[data-server]");
      for (const box of boxes) ticked[target.checked ? "add" : "delete"](box.dataset.server);
      bulk.elements.all.checked = false;
    }
    showSelection();
  });
  document.addEventListener("htmx:afterSwap", showSelection);
  bulk.addEventListener("formdata", ({ formData }) => {
    for (const id of ticked) formData.append("server", id);
  });
}

for (const input of document.querySelectorAll("[data-warnings]")) {
  const box = Object.assign(document.createElement("div"), { className: "form-text text-warning-emphasis", role: "status" });
  input.parentElement.append(box);
  const warn = () => {
    const typed = input.value.toLowerCase().split(/[\s,;]+/);
    const warnings = Object.entries(JSON.parse(input.dataset.warnings));
    const due = warnings.filter(([names]) => names.split(" ").some((name) => typed.includes(name)));
    box.textContent = due.map(([, text]) => text).join(" ");
  };
  input.addEventListener("input", warn);
  warn();
}

// A preview holds only for what was in the form when it was made.
const importing = document.getElementById("import");
importing?.addEventListener("input", () => document.getElementById("outcome").replaceChildren());
importing?.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) return;
  document.getElementById("outcome").textContent = "That did not get through. A file may have 50 MB, and pasted text 10 MB.";
});
