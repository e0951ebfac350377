// Listeners sit on the document, so they also work for elements that htmx swaps in.

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;

  if ("addRow" in button.dataset) {
    const template = button.parentElement.querySelector("template");
    const row = template.content.firstElementChild.cloneNode(true);
    template.before(row);
    row.querySelector("input, select").focus();
  } else if ("removeRow" in button.dataset) {
    button.closest("[data-rows]").querySelector("[data-add-row]").focus();
    button.closest(".row").remove();
  } else if ("tickAll" in button.dataset) {
    for (const box of button.form.querySelectorAll("[type=checkbox]:enabled")) box.checked = true;
  } else if ("copy" in button.dataset) {
    const source = button.dataset.copy ? document.querySelector(button.dataset.copy) : button;
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.classList.add("copied");
      setTimeout(() => button.classList.remove("copied"), 1500);
    } catch {
      getSelection().selectAllChildren(source); // the clipboard needs https or localhost
    }
  }
});

// Block double submits: a second click would create the namespace again, and show "already exists".
document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("aria-busy")) event.preventDefault();
  event.target.setAttribute("aria-busy", "true");
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.removeAttribute("aria-busy");
});

// A poll gets 404 when the tenant was deleted or the user lost access. Reload to say so.
document.addEventListener("htmx:responseError", (event) => {
  if (event.detail.xhr.status === 404) location.reload();
});

// A hidden tab does not poll.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && event.target.id === "live") event.preventDefault();
});

// Choosing another plan submits the form, so that what has been typed is kept.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-start]");
  if (!link) return;
  event.preventDefault();
  const form = document.getElementById(link.dataset.start);
  form.action = link.href;
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "start" }));
  form.submit();
});

// In a table, an amount's units follow the resource that its row names.
document.addEventListener("input", (event) => {
  const { name, value } = event.target;
  const table = event.target.closest("[data-units]");
  if (!table) return;
  const key = value.trim();
  const sort = /(memory|storage)$|hugepages-/.test(key) ? "bytes" : /^((requests|limits)\.)?cpu$/.test(key) ? "cpu" : "";
  const units = Object.entries(JSON.parse(table.dataset.units)[sort] ?? { "": "" });
  for (const select of event.target.closest(".row").querySelectorAll(`[data-of="${name}"] select`)) {
    if (select.options[0].text === units[0][1]) continue;
    select.replaceChildren(...units.map(([unit, words]) => new Option(words, unit)));
    select.hidden = !sort;
  }
});

document.addEventListener("DOMContentLoaded", () => {
  if (document.querySelector("form > .notice.error:not(.see-fields)")) return;
  const field = document.querySelector(".field.invalid");
  field?.scrollIntoView({ block: "center" });
  field?.querySelector("input, textarea")?.focus({ preventScroll: true });
});
