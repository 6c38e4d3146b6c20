// The stage graph: of the whole run if it is small, and otherwise of one job at a time.
{
  const WHOLE_RUN = 24,
    MOST_NODES = 200,
    MOST_JOBS = 500;
  const WIDTH = 204,
    HEIGHT = 72,
    LETTERS = 27,
    ACROSS = WIDTH + 44,
    DOWN = HEIGHT + 14;
  const { graph } = DATA,
    run = EXPLAINED,
    finals = summed(graph.finals);
  const stages = new Map([...summed(graph.id)].map((id, row) => [id, row]));
  const parentsOf = (id) =>
    graph.parents[stages.get(id)].map((back) => id - back).filter((parent) => stages.has(parent));

  // Nearest the end first, so that a deep lineage loses only its oldest stages.
  function withAncestors(ends) {
    const found = new Set(ends.filter((id) => stages.has(id)));
    for (const id of found) for (const parent of parentsOf(id)) if (found.size < MOST_NODES) found.add(parent);
    return [...found].sort((a, b) => a - b);
  }

  // A column right of every parent, and the free row nearest the first of them. Unrelated stages start a new block.
  function placed(ids) {
    const places = new Map(),
      used = new Set();
    const ends = ids.filter((id) => !ids.some((other) => parentsOf(other).includes(id)));
    let origin = 0;
    for (const end of ends) {
      const block = withAncestors([end]).filter((id) => ids.includes(id) && !places.has(id));
      for (const id of block) {
        const parents = parentsOf(id)
          .map((parent) => places.get(parent))
          .filter(Boolean);
        const column = parents.length ? Math.max(...parents.map((place) => place.column)) + 1 : origin;
        let row = parents.length ? Math.min(...parents.map((place) => place.row)) : 0;
        while (used.has(`${column} ${row}`)) row++;
        used.add(`${column} ${row}`);
        places.set(id, { column, row, x: 3 + column * ACROSS, y: 14 + row * DOWN });
      }
      const next = Math.max(...[...places.values()].map((place) => place.column)) + 1;
      origin = (next + 2) * ACROSS > byId("graph").clientWidth ? 0 : next;
    }
    return places;
  }

  function zoomTo(id) {
    const { tasks } = run,
      own = [...tasks.id.keys()].filter((task) => run.stages.id[tasks.stage[task]] === id);
    if (!own.length) return;
    const from = tasks.starts[own[0]],
      to = own.reduce((last, task) => Math.max(last, tasks.ends[task]), from);
    goTo(from, to, [id]);
  }

  function node(svg, id, { x, y }) {
    const row = stages.get(id),
      [name, tasks, attempts, status] = graph.words[graph.kind[row]];
    const group = add(svg, "g", "", { transform: `translate(${x} ${y})`, class: "stage" });
    const border = graph.critical[row]
      ? { stroke: "#000", "stroke-width": 2.5 }
      : { stroke: "#8c959f", "stroke-dasharray": attempts ? "" : "4 3" };
    add(group, "rect", "", { width: WIDTH, height: HEIGHT, rx: 5, fill: "#fff", ...border });
    if (attempts)
      add(group, "rect", "", { x: 6, y: 7, width: 10, height: HEIGHT - 14, rx: 2, fill: stageColour(id, name) });
    const size = attempts
      ? `${count(tasks, "task")}, ${time(graph.took[row] / MICRO, graph.took[row] < 120 * MICRO ? 2 : 0)}`
      : count(tasks, "task");
    const state = attempts > 1 ? `${count(attempts, "attempt")}, ${status}` : status;
    const about = graph.words[graph.about[row]],
      title = titled(`Stage ${id}`, about);
    const heading = add(group, "text", `Stage ${id}`, { x: 23, y: 17, "font-weight": 600, fill: attempts ? INK : QUIET });
    if (state !== "succeeded") add(heading, "tspan", ` ${attempts > 1 ? `×${attempts}, ` : ""}${status}`, { "font-weight": 400 });
    // The call site, and then the operators.
    const [, site, operators] = /^(.*): (.*)$/.exec(about) ?? [null, about];
    // Of a call site that does not fit, the line of code matters more than the method.
    [site.length > LETTERS ? site.replace(/^\w+ at /, "") : site, operators, size]
      .filter(Boolean)
      .forEach((text, i) => add(group, "text", clip(text, LETTERS), { x: 23, y: 33 + 15 * i, fill: QUIET }));
    const lines = [title, size, state, graph.critical[row] && "On the critical path"];
    onHover(group, () => lines);
    onKeys(group, title, () => [lines, 0, HEIGHT - 12], "button");
    onKey(group, ["Enter", " "], () => zoomTo(id));
    group.addEventListener("click", () => zoomTo(id));
  }

  function draw(ids) {
    const places = placed(ids),
      all = [...places.values()],
      holder = byId("graph");
    holder.replaceChildren();
    if (!all.length) return add(holder, "p", "No stage was made.", { class: "quiet" });
    if (ids.length >= MOST_NODES)
      add(holder, "p", `Only this job's last ${MOST_NODES} stages are drawn.`, { class: "quiet" });
    const size = {
      width: Math.max(...all.map((p) => p.x)) + WIDTH + 4,
      height: Math.max(...all.map((p) => p.y)) + HEIGHT + 4,
    };
    const svg = add(holder, "svg", "", {
      ...size,
      role: "group",
      "aria-label": "The stages, and the shuffles between them",
    });
    for (const [id, to] of places) {
      for (const from of parentsOf(id)
        .map((parent) => places.get(parent))
        .filter(Boolean)) {
        const x1 = from.x + WIDTH,
          y1 = from.y + HEIGHT / 2,
          x2 = to.x - 2,
          y2 = to.y + HEIGHT / 2;
        // An arrow that skips a column runs along the gap between two rows.
        const gap = to.y - 7,
          far = to.column - from.column > 1;
        const route = far
          ? `C${x1 + 22} ${y1} ${x1 + 12} ${gap} ${x1 + 40} ${gap}H${x2 - 40}C${x2 - 20} ${gap} ${x2 - 28} ${y2} ${x2 - 6} ${y2}`
          : `C${x1 + 22} ${y1} ${x2 - 26} ${y2} ${x2 - 6} ${y2}`;
        add(svg, "path", "", {
          d: `M${x1} ${y1}${route}`,
          fill: "none",
          stroke: QUIET,
          "stroke-width": 1.5,
          class: "shuffle",
        });
        add(svg, "path", "", { d: `M${x2} ${y2}l-8 -4v8z`, fill: QUIET });
      }
    }
    for (const [id, place] of places) node(svg, id, place);
  }

  if (stages.size <= WHOLE_RUN) {
    draw([...stages.keys()]);
  } else {
    const { jobs, words } = run,
      select = byId("job");
    const longest = [...jobs.id.keys()].sort((a, b) => jobs.took[b] - jobs.took[a]).slice(0, MOST_JOBS);
    for (const job of longest)
      add(
        select,
        "option",
        titled(`Job ${jobs.id[job]}, ${time(jobs.took[job] / MICRO, 1)}`, clip(words[jobs.about[job]], 40)),
        { value: job },
      );
    select.hidden = false;
    select.addEventListener("change", () => draw(withAncestors([finals[select.value]])));
    draw(withAncestors([finals[select.value]]));
  }
}
