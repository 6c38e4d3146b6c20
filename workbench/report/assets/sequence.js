// The sequence diagram: a window of messages around the current one.
{
  const ROWS = 12,
    ROW = 28,
    TOP = 36,
    LEFT = 110,
    APART = 205,
    CURRENT = "#D55E00";
  const { lifelines, meanings, messages } = DATA.sequence,
    slider = byId("position");
  const xOf = (lifeline) => LEFT + lifeline * APART;
  let current = 0;

  function arrow(svg, index, y) {
    const { from, to, name, about, time: moment } = messages[index];
    const colour = index === current ? CURRENT : index < current ? INK : "#8c959f",
      width = index === current ? 2.5 : 1.2;
    const group = add(svg, "g", "", { class: index === current ? "current" : "" });
    add(group, "rect", "", {
      x: 0,
      y: y - 20,
      width: "100%",
      height: ROW,
      fill: index === current ? "#fff4ec" : "transparent",
      "fill-opacity": 0.8,
    });
    const x1 = xOf(from),
      x2 = xOf(to),
      back = x2 > x1 ? -9 : 9;
    const route = from === to ? `M${x1} ${y - 12}h22v12h-16` : `M${x1} ${y}H${x2 + back / 2}`;
    add(group, "path", "", { d: route, fill: "none", stroke: colour, "stroke-width": width });
    add(group, "path", "", { d: `M${x2} ${y}l${back} -4v8z`, fill: colour });
    const place = from === to ? { x: x1 + 28, y: y - 2 } : { x: (x1 + x2) / 2, y: y - 6, "text-anchor": "middle" };
    const text = add(group, "text", name, {
      ...place,
      fill: index > current ? QUIET : INK,
      "font-weight": index === current ? 600 : 400,
    });
    add(text, "tspan", ` ${clip(about, 20)}`, { fill: QUIET, "font-weight": 400 });
    if (y === TOP + ROW || moment !== messages[index - 1].time)
      add(group, "text", time(moment), { x: 4, y, fill: INK, "font-weight": 600 });
    group.addEventListener("click", () => step(index));
  }

  function show(index) {
    slider.value = current = within(index, 0, messages.length - 1);
    const holder = byId("sequence"),
      height = TOP + ROW * ROWS + 12;
    holder.replaceChildren();
    const svg = add(holder, "svg", "", {
      viewBox: `0 0 ${xOf(lifelines.length - 1) + 76} ${height}`,
      role: "img",
      "aria-label": "Sequence diagram",
    });
    lifelines.forEach((name, i) => {
      add(svg, "line", "", {
        x1: xOf(i),
        x2: xOf(i),
        y1: 26,
        y2: height,
        stroke: "#b6bec7",
        "stroke-dasharray": i ? "" : "3 4",
      });
      if (i)
        add(svg, "rect", "", {
          x: xOf(i) - 68,
          y: 2,
          width: 136,
          height: 26,
          rx: 5,
          fill: "#f0f2f5",
          stroke: "#b6bec7",
        });
      add(svg, "text", i ? name : "everything else", {
        x: xOf(i),
        y: 19,
        "text-anchor": "middle",
        "font-weight": i ? 600 : 400,
        fill: i ? INK : QUIET,
      });
    });
    const first = Math.max(0, Math.min(current - ROWS / 2, messages.length - ROWS));
    messages.slice(first, first + ROWS).forEach((_, row) => arrow(svg, first + row, TOP + ROW * (row + 1)));

    const message = messages[current],
      details = byId("message");
    details.replaceChildren();
    add(details, "p", `Message ${current + 1} of ${messages.length}, at ${time(message.time)}`, { class: "quiet" });
    add(details, "h3", message.name);
    add(details, "p", message.route);
    add(details, "p", meanings[message.name] ?? "");
    for (const field of message.fields) add(details, "code", field);
  }

  function step(index) {
    show(index);
    view.mark(messages[current].time);
  }

  slider.max = messages.length - 1;
  slider.addEventListener("input", () => step(Number(slider.value)));
  byId("next").addEventListener("click", () => step(current + 1));
  byId("previous").addEventListener("click", () => step(current - 1));
  for (const [key, [across, down]] of Object.entries(ARROWS))
    onKey(byId("sequence"), [key], () => step(current + across + down));
  // The executors' registration comes first, and is not where the story starts.
  show(messages.findIndex((message) => message.name.endsWith("Submitted")));
}
