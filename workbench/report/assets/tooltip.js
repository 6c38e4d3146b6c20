// The tooltip, for a pointer and for the keyboard.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// At a place in the window. With no lines it is hidden.
function showTooltip(lines, x, y) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren();
  for (const line of lines.filter(Boolean)) add(tooltip, "div", clip(line, 400));
  tooltip.style.left = 0; // near the right edge it would wrap, and measure too narrow
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${scrollX + Math.max(0, Math.min(x + 14, innerWidth - width - 20))}px`;
  tooltip.style.top = `${scrollY + Math.max(0, y + height + 24 > innerHeight ? y - height - 12 : y + 16)}px`;
}

// `describe` takes the pointer's place in the element, and gives lines of text or nothing.
function onHover(element, describe) {
  element.addEventListener("mousemove", ({ buttons, clientX: x, clientY: y }) => {
    const box = element.getBoundingClientRect();
    showTooltip(buttons ? null : describe(x - box.left, y - box.top), x, y);
  });
  element.addEventListener("mouseleave", () => showTooltip(null));
}

// Makes the element a stop for Tab. `move` takes a step across and a step down, both 0 on arrival, and gives the lines
// for what it has come to, and its place in the element.
function onKeys(element, label, move, role = "application") {
  const attributes = { tabindex: 0, role, "aria-label": label, "aria-describedby": "tooltip" };
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  const step = (across, down) => {
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
    const [lines, x, y] = move(across, down) ?? [],
      box = element.getBoundingClientRect();
    showTooltip(lines, box.left + x, box.top + y);
  };
  element.addEventListener("focus", () => element.matches(":focus-visible") && step(0, 0));
  element.addEventListener("blur", () => showTooltip(null));
  if (role === "application")
    for (const [key, by] of Object.entries(ARROWS)) onKey(element, [key], () => step(...by));
}

onKey(document, ["Escape"], () => showTooltip(null));
