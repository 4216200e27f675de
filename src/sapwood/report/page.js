"use strict";

const REACH = 20; // pixels from a dot, within which a click counts

// Press the controls that have this value, and show the parts that have it.
function choose(scope, control, part, value) {
  for (const each of scope.querySelectorAll(`[data-${control}]`)) {
    const chosen = each.dataset[control] === value;
    each.classList.toggle("shown", chosen);
    if (each.tagName === "BUTTON") each.setAttribute("aria-pressed", chosen);
  }
  for (const each of scope.querySelectorAll(`[data-${part}]`)) {
    each.hidden = each.dataset[part] !== value;
  }
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// The dots of a dense front are too close for each to have a target of its own.
function nearestDot({ target, clientX, clientY }) {
  const distance = (dot) => {
    const { x, y, width, height } = dot.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  };
  const dots = [...(target.closest(".chart")?.querySelectorAll("[data-size]") ?? [])];
  return dots.sort((a, b) => distance(a) - distance(b)).find((dot) => distance(dot) < REACH);
}

document.addEventListener("click", (event) => {
  const control =
    nearestDot(event) ?? event.target.closest("[data-size], [data-search], [data-format], .copy");
  if (!control) return;
  const { size, search, format } = control.dataset;
  if (size) choose(control.closest(".search"), "size", "panel", size);
  else if (search) choose(document, "search", "searched", search);
  else if (format) choose(document, "format", "pane", format);
  else copy(control);
});

document.addEventListener("keydown", (event) => {
  const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const next = way && event.target.matches("button.entry") && event.target[way];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
});

for (const entry of document.querySelectorAll(".entry[aria-pressed=true]")) entry.click();
