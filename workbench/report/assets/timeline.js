// Each run's jobs and tasks, and the critical path.

const MICRO = 1e6;
const MOST_JOB_LANES = 80;
const ABSENT = "#e9ecef";
const FADED = "#cfd5db";

function withTimes(table) {
  const starts = summed(table.start, MICRO);
  return {
    ...table,
    id: summed(table.id),
    starts,
    ends: starts.map((start, i) => Math.round(start * MICRO + table.took[i]) / MICRO),
  };
}

function decoded(run) {
  const tasks = withTimes(run.tasks);
  Object.assign(tasks, {
    stage: summed(tasks.stage),
    partition: summed(tasks.partition),
    ready: tasks.ready && summed(tasks.ready, MICRO),
    waits: (tasks.waits ?? []).map(([cause, times]) => [DATA.causes[cause], summed(times, MICRO)]),
  });
  const owners = [];
  const executors = run.executors.map(([id, host, cores, added, removed, reason, slots, lanes, lost]) => {
    const executor = { id, host, cores, added, removed, reason, slots, lanes, lost, lane: owners.length };
    for (let i = 0; i < lanes; i++) owners.push(executor);
    return executor;
  });
  const stages = { ...run.stages, id: summed(run.stages.id) };
  return { ...run, tasks, executors, owners, stages, jobs: withTimes(run.jobs), resubmitted: new Set(run.resubmitted) };
}

const RUNS = DATA.runs.map(decoded);
const EXPLAINED = RUNS.at(DATA.explained ?? -1);
const CRITICAL_TASKS = new Set(summed(DATA.path?.critical ?? []));

function marksOf(run, task) {
  const [outcome, , speculative, attempt] = run.words[run.tasks.kind[task]];
  const found = [];
  const redone = run.tasks.notes?.[run.tasks.note[task]][1];
  if (redone) found.push("again");
  if (!speculative && (redone || attempt || run.stages.attempt[run.tasks.stage[task]])) found.push("rerun");
  if (outcome && outcome !== "Success") found.push(outcome === "TaskKilled" ? "killed" : "failed");
  if (speculative) found.push("copy");
  if (run === EXPLAINED && CRITICAL_TASKS.has(run.tasks.id[task])) found.push("critical");
  return found;
}

function stageName({ stages, words }, row) {
  if (row < 0) return "unknown stage";
  const known = words[stages.about[row]];
  return `stage ${stages.id[row]}.${stages.attempt[row]}${known && ` (${known})`}`;
}

function describeWait(tasks, task) {
  const waited = tasks.starts[task] - tasks.ready?.[task];
  if (!(waited > 0)) return null;
  const shares = tasks.waits.map(([cause, times]) => [cause, times[task]]);
  shares.push([DATA.causes[tasks.usualWait], shares.reduce((left, [, share]) => left - share, waited)]);
  const ranked = shares.filter(([, share]) => Math.round(share * MICRO) > 0).sort((a, b) => b[1] - a[1]);
  return `Waited ${time(waited)}: ${ranked.map(([cause, share]) => `${time(share)} ${cause.label}`).join(", ")}`;
}

function describeTask(run, task) {
  const { tasks } = run,
    [outcome, locality, speculative, attempt] = run.words[tasks.kind[task]];
  const [onlyIndex, redone, overtaken] = tasks.notes?.[tasks.note[task]] ?? [];
  const executor = run.owners[tasks.lane[task]],
    start = tasks.starts[task];
  return [
    `Task ${tasks.id[task]} · ${stageName(run, tasks.stage[task])}`,
    `${onlyIndex ? "Index" : "Partition"} ${tasks.partition[task]}${speculative ? ", a speculative copy" : attempt ? `, try ${attempt + 1}` : ""}`,
    `Executor ${executor.id} on ${executor.host}, ${locality}`,
    outcome
      ? `Ran for ${time(tasks.ends[task] - start)}, from ${time(start)} to ${time(tasks.ends[task])}`
      : `Started at ${time(start)}`,
    describeWait(tasks, task),
    outcome ? `Ended with ${outcome}${overtaken ? ", as another copy finished first" : ""}` : run.noEnd,
    redone && "Computes again what was lost",
    !redone && run.stages.attempt[tasks.stage[task]] && "Its stage is being run again",
    run.resubmitted.has(tasks.id[task]) && "Its output was lost with its executor",
    marksOf(run, task).includes("critical") && "On the critical path",
    run.caveat,
  ];
}

function paintExecutors(run, context, { x, y, width, height, pitch }) {
  let labelled = -Infinity;
  for (const executor of run.executors) {
    const top = Math.max(0, y(executor.lane)),
      bottom = Math.min(height, y(executor.lane + executor.lanes));
    if (bottom <= top) continue;
    const joined = Math.max(0, x(executor.added)),
      left = Math.max(0, executor.removed === null ? width : x(executor.removed));
    context.fillStyle = ABSENT;
    context.fillRect(0, top, Math.min(joined, width), bottom - top);
    context.fillRect(left, top, Math.max(0, width - left), bottom - top);
    if (pitch * executor.lanes >= 10)
      line(
        context,
        [
          [-GUTTER + 8, Math.round(top) + 0.5],
          [width, Math.round(top) + 0.5],
        ],
        "#c5ccd3",
        1,
      );
    const middle = Math.max(5, (top + bottom) / 2);
    if (middle - labelled >= 14 && middle < height - 4) {
      context.fillStyle = QUIET;
      const label = executor.id.length > 4 ? clip(executor.id, 13) : `executor ${executor.id}`;
      context.fillText(label, -8, (labelled = middle), GUTTER - 10);
    }
  }
}

function taskChart(parent, run) {
  const { tasks, stages } = run,
    lanes = run.owners.map(() => []);
  const marked = new Map();
  tasks.lane.forEach((lane, task) => {
    lanes[lane].push(task);
    const found = marksOf(run, task);
    if (found.length) marked.set(task, found);
  });
  for (const lane of lanes) lane.sort((a, b) => tasks.starts[a] - tasks.starts[b] || tasks.ends[a] - tasks.ends[b]);
  // Spark stamps a task's end a little after its core has gone to the next, which is not a further slot in use.
  run.held = tasks.ends.slice();
  for (const lane of lanes)
    lane.forEach((task, i) => (run.held[task] = Math.min(tasks.ends[task], tasks.starts[lane[i + 1]] ?? Infinity)));
  const lost = run.executors.filter((executor) => executor.lost);
  run.marks = new Set([...[...marked.values()].flat(), ...lost.map(() => "lost")]);
  const stageId = (task) => stages.id[tasks.stage[task]] ?? 0;
  const colours = stages.name.map((name, row) => stageColour(stages.id[row], run.words[name]));
  const faded = (task) => run === EXPLAINED && view.picked.size && !view.picked.has(stageId(task));
  const colourOf = (task) => (faded(task) ? FADED : (colours[tasks.stage[task]] ?? PALETTE[0]));
  const cutShort = (task) => (run.words[tasks.kind[task]][0] ?? "Success") !== "Success";
  laneChart(add(parent, "div", "", { class: "tasks" }), {
    lanes,
    starts: tasks.starts,
    ends: tasks.ends,
    showAxis: true,
    height: Math.min(Math.max(lanes.length, 1) * 26, RUNS.length > 1 ? 280 : 440),
    colour: (task) => (cutShort(task) ? tint(colourOf(task)) : colourOf(task)),
    label(task) {
      const own = marked.get(task) ?? [],
        name = `task ${tasks.id[task]}`;
      const indent = own.includes("copy") ? "   " : "";
      const ending = own.filter((mark) => ["rerun", "copy", "killed", "failed"].includes(mark)).join(", ");
      const attempt = stages.attempt[tasks.stage[task]];
      const full = `stage ${stageId(task)}${attempt ? `.${attempt}` : ""} · ${name}`;
      return [ending && `${full} (${ending})`, full, ending && `${name} (${ending})`, name].filter(Boolean).map((text) => indent + text);
    },
    under: (context, frame) => paintExecutors(run, context, frame),
    decorate: {
      wanted: (task) => marked.has(task),
      paint(context, task, x, y, width, height, isFirst) {
        for (const mark of marked.get(task)) {
          // Outlines and hatching on bars too small to show them would only smudge the chart.
          const fits = { critical: width > 5, again: width > 2 && height > 5 }[mark];
          if (fits ?? isFirst(mark, ["copy", "rerun"].includes(mark) ? x : x + width, y)) marks[mark](context, x, y, width, height);
        }
      },
    },
    over(context, { x, y, width, pitch }) {
      for (const { removed, reason, lane, lanes } of lost.filter((each) => each.removed >= view.range[0])) {
        marks.lost(context, x(removed), y(lane), 0, lanes * pitch);
        context.fillStyle = INK;
        const text = reason && reason !== "lost" ? `executor lost: ${reason}` : "executor lost";
        if (lanes * pitch >= 13 && x(removed) + 16 + context.measureText(text).width < width)
          context.fillText(text, x(removed) + 16, y(lane + lanes / 2) + 1);
      }
    },
    describe: (task) => describeTask(run, task),
    describeLane(lane, moment) {
      const executor = run.owners[lane];
      if (!executor) return null;
      const gone = executor.removed !== null;
      return [
        `Executor ${executor.id} on ${executor.host}`,
        moment < executor.added ? "Not there yet" : gone && moment >= executor.removed ? "Gone" : "This core is idle",
        `${count(executor.cores, "core")}, joined at ${time(executor.added)}`,
        gone && `Removed at ${time(executor.removed)}: ${executor.reason}`,
      ];
    },
  });
}

function jobChart(parent, { jobs, words }) {
  const lanes = [];
  for (const job of [...jobs.id.keys()].sort((a, b) => jobs.starts[a] - jobs.starts[b])) {
    const lane = lanes.find((bars) => jobs.ends[bars.at(-1)] <= jobs.starts[job]);
    if (lane) lane.push(job);
    else if (lanes.length < MOST_JOB_LANES) lanes.push([job]);
    else lanes[job % MOST_JOB_LANES].push(job);
  }
  const status = (job) => words[jobs.status[job]];
  laneChart(add(parent, "div", "", { class: "jobs" }), {
    lanes,
    starts: jobs.starts,
    ends: jobs.ends,
    title: "jobs",
    height: Math.min(Math.max(lanes.length, 1) * 20, 80),
    colour: () => "#59636E",
    label(job) {
      const name = `job ${jobs.id[job]}${status(job) === "succeeded" ? "" : ` (${status(job)})`}`;
      return [titled(name, words[jobs.about[job]]), name];
    },
    decorate: {
      wanted: (job) => status(job) !== "succeeded",
      paint: (context, _, x, y, width, height, isFirst) =>
        isFirst("failed", x + width, y) && marks.failed(context, x + width - 14, y, 14, height),
    },
    describe: (job) => [
      titled(`Job ${jobs.id[job]}`, words[jobs.about[job]]),
      `${status(job)}, after ${time(jobs.ends[job] - jobs.starts[job])}, from ${time(jobs.starts[job])} to ${time(jobs.ends[job])}`,
      words[jobs.error[job]],
    ],
  });
}

function pathChart(parent, path) {
  const ends = summed(path.took).map((offset) => (path.from + offset) / MICRO);
  const starts = ends.map((_, step) => (step ? ends[step - 1] : path.from / MICRO));
  const cause = (step) => DATA.causes[path.shares[step][0][0]];
  laneChart(add(parent, "div", "", { class: "path" }), {
    lanes: [[...ends.keys()]],
    starts,
    ends,
    height: 30,
    title: "critical path",
    // Pale with a band of colour, so that a cause is not taken for a stage.
    colour: (step) => tint(cause(step).colour),
    label: (step) => [cause(step).label],
    decorate: {
      wanted: () => true,
      paint(context, step, x, y, width, height) {
        context.fillStyle = cause(step).colour;
        context.fillRect(x, y + height - 6, width, 6);
      },
    },
    describe(step) {
      const stage = path.words[path.stage[step]],
        task = path.task[step];
      const who = [task >= 0 && `task ${task}`, stage && `stage ${stage}`].filter(Boolean).join(" of ");
      return [
        `Critical path, from ${time(starts[step])} to ${time(ends[step])}`,
        `${who ? `${who}: ` : ""}${path.words[path.doing[step]]}`,
        ...path.shares[step].map(
          ([index, share]) => `${time(share / MICRO)} ${DATA.causes[index].label}: ${DATA.causes[index].meaning}`,
        ),
      ];
    },
  });
}

function timelineLegend() {
  const legend = byId("legend"),
    { stages, words } = EXPLAINED;
  const names = new Map([...stages.id].map((id, row) => [id, [words[stages.name[row]], words[stages.about[row]]]]));
  const bar = (context, colour) => {
    context.fillStyle = colour;
    context.fillRect(0, 0, 26, 14);
  };
  if (names.size <= PALETTE.length) {
    for (const [id, [name, about]] of names)
      legendEntry(legend, titled(`stage ${id}`, clip(about, 48)), (context) =>
        bar(context, stageColour(id, name)),
      );
  } else {
    legendEntry(legend, "a colour for each stage, in turn", (context) =>
      PALETTE.slice(0, 4).forEach((colour, i) =>
        line(
          context,
          [
            [3 + 6.5 * i, 0],
            [3 + 6.5 * i, 14],
          ],
          colour,
          7,
        ),
      ),
    );
  }
  for (const [mark, name] of Object.entries(MARK_NAMES)) {
    if (!RUNS.some((run) => run.marks.has(mark))) continue;
    legendEntry(legend, name, (context) => {
      bar(context, ["lost", "failed", "killed"].includes(mark) ? ABSENT : "#9aa4ae");
      marks[mark](context, mark === "lost" ? 6 : 0, 0, 26, 14);
    });
  }
  const away = ({ added, removed }) => added > view.whole[0] || (removed ?? Infinity) < view.whole[1];
  if (RUNS.some((run) => run.executors.some(away)))
    legendEntry(legend, "executor not there", (context) => bar(context, ABSENT));
}

// Zooms, and brings the explained run into the window.
function goTo(from, to, stages) {
  view.fit(from, to, stages);
  byId("timeline").focus({ preventScroll: true });
  byId("timeline").scrollIntoView();
  EXPLAINED.panel.scrollIntoView({ block: "nearest" });
}

{
  const first = Math.min(...RUNS.map((run) => run.start));
  const last = Math.max(...RUNS.map((run) => run.tasks.ends.reduce((a, b) => Math.max(a, b), run.end)));
  view.range = view.whole = [first, last > first ? last : first + 1];
  const panels = byId("panels");
  for (const run of RUNS) {
    const panel = (run.panel = add(panels, "div", "", { class: "run" }));
    if (RUNS.length > 1) add(panel, "h3", run.name[0].toUpperCase() + run.name.slice(1));
    if (run.caveat) add(panel, "p", run.caveat, { class: "quiet" });
    jobChart(panel, run);
    if (DATA.path && run === EXPLAINED) pathChart(panel, DATA.path);
    taskChart(panel, run);
  }
  slotChart(panels);
  timelineLegend();
  view.show(...view.whole);
  const actions = {
    "zoom-in": () => view.zoom(0.5),
    "zoom-out": () => view.zoom(2),
    "zoom-reset": () => view.reset(),
    "pan-left": () => view.pan(-0.4),
    "pan-right": () => view.pan(0.4),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  for (const element of document.querySelectorAll("[data-zoom]")) {
    const go = () => goTo(...JSON.parse(element.dataset.zoom));
    element.tabIndex = 0;
    // Selecting a call site, to copy it, ends in a click too.
    const isSelected = () => !getSelection().isCollapsed && element.contains(getSelection().focusNode);
    element.addEventListener("click", () => isSelected() || go());
    onKey(element, ["Enter", " "], go);
  }
}
