// What every page shares. Text from the data is only ever set as text, never parsed as markup.

const DATA = JSON.parse(document.getElementById("data").textContent);
const INK = "#1c2128",
  QUIET = "#59636e",
  RULE = "#e3e7eb";
const FONT = getComputedStyle(document.body).fontFamily;
// Paul Tol's muted scheme, for colour-blind readers, ordered so that neighbours also differ in lightness.
const PALETTE = ["#88CCEE", "#882255", "#DDCC77", "#332288", "#44AA99", "#AA4499", "#999933", "#117733", "#CC6677"];
const TIME_STEPS = [
  ...[1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1].flatMap((unit) => [1, 2, 5].map((n) => Number((n * unit).toPrecision(1)))),
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  3600,
  7200,
  10800,
  21600,
  43200,
  ...[1, 2, 5, 10, 20, 50, 100, 1e3, 1e4, 1e5, 1e6, 1e7].map((days) => days * 86400),
];

const byId = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const within = (value, least, most) => Math.max(least, Math.min(most, value));
const titled = (title, about) => (about ? `${title}: ${about}` : title);
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
// A replay may number a stage differently, but names it after the log's number, which keeps its colour the same.
const stageColour = (id, name) => PALETTE[Number(/^stage-([0-9]{1,9})$/.exec(name)?.[1] ?? id) % PALETTE.length];

function add(parent, tag, text = "", attributes = {}) {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const child = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  child.textContent = text;
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return parent.appendChild(child);
}

// Undoes the differences in which rising columns are stored.
function summed(differences, unit = 1) {
  let total = 0;
  return new Float64Array(differences).map((step) => (total += step) / unit);
}

function time(seconds, digits = Math.abs(seconds) < 0.001 ? 6 : 3) {
  const rounded = Number(seconds.toFixed(digits));
  if (rounded < 120) return `${rounded}s`;
  const parts = [
    [Math.floor(rounded / 3600), "h"],
    [Math.floor((rounded % 3600) / 60), "min"],
    [Number((rounded % 60).toFixed(digits)), "s"],
  ];
  return parts
    .filter(([n]) => n)
    .map(([n, unit]) => n + unit)
    .join(" ");
}

const tints = new Map();

// The same colour, mostly white.
function tint(colour) {
  const paler = (i) => Math.round(153 + 0.4 * parseInt(colour.slice(i, i + 2), 16)).toString(16);
  if (!tints.has(colour)) tints.set(colour, `#${[1, 3, 5].map(paler).join("")}`);
  return tints.get(colour);
}

// Black or white, whichever reads better on this colour.
function inkOn(colour) {
  const [r, g, b] = [1, 3, 5].map((i) => (parseInt(colour.slice(i, i + 2), 16) / 255) ** 2.2);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b > 0.2 ? "#000" : "#fff";
}

function axis(more) {
  return {
    stroke: QUIET,
    font: `12px ${FONT}`,
    labelFont: `12px ${FONT}`,
    grid: { stroke: RULE, width: 1 },
    ticks: { show: false },
    ...more,
  };
}

// With Alt, Ctrl or Command held, a key stays the browser's.
function onKey(element, keys, action) {
  element.addEventListener("keydown", (event) => {
    if (!keys.includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}

// `paint` draws the key on a canvas of 26 by 14.
function legendEntry(legend, label, paint) {
  const entry = add(legend, "span");
  const context = add(entry, "canvas", "", { width: 52, height: 28 }).getContext("2d");
  context.scale(2, 2);
  paint(context);
  add(entry, "span", label);
}

function line(context, points, colour, width, dash = []) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.setLineDash(dash);
  context.stroke();
  context.setLineDash([]);
}

function fillWidth(plot, parent) {
  addEventListener("resize", () => plot.setSize({ width: widthOf(parent), height: plot.height }));
}

const widthOf = (element) => Math.max(element.clientWidth, 320);
