// Slots in use and available, over time.

// How many of these spans cover each of the moments, which are in order.
function coverage(moments, starts, ends) {
  const [from, to] = [starts, ends].map((times) => Float64Array.from(times).sort());
  let begun = 0,
    over = 0;
  return moments.map((moment) => {
    while (from[begun] <= moment) begun++;
    while (to[over] <= moment) over++;
    return begun - over;
  });
}

function slotsAt(moments, executors) {
  const changes = executors.flatMap(({ added, removed, slots }) => [
    [added, slots],
    [removed ?? Infinity, -slots],
  ]);
  changes.sort((a, b) => a[0] - b[0] || 0);
  let next = 0,
    slots = 0;
  return moments.map((moment) => {
    while (changes[next]?.[0] <= moment) slots += changes[next++][1];
    return slots;
  });
}

function slotChart(parent) {
  const colours = RUNS.length > 1 ? ["#000000", "#0072B2", "#D55E00"] : ["#0072B2"];
  const comings = ({ added, removed }) => [added, removed ?? added];
  const parts = [view.whole, ...RUNS.flatMap((run) => [run.tasks.starts, run.held, run.executors.flatMap(comings)])];
  const every = new Float64Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((offset, part) => (every.set(part, offset), offset + part.length), 0);
  const moments = every.sort().filter((moment, i) => moment !== every[i - 1]);
  const levels = RUNS.flatMap((run) => [
    coverage(moments, run.tasks.starts, run.held),
    slotsAt(moments, run.executors),
  ]);
  // Each step is two points on a plain line, which uPlot thins out to the screen's width. It would not do so for steps.
  const doubled = (values, lag) => new Float64Array(2 * values.length).map((_, i) => values[Math.max(0, i - lag) >> 1]);
  const legend = add(parent, "div", "", { class: "legend", style: `margin-left:${GUTTER}px` });
  const series = RUNS.flatMap((run, i) => {
    const stroke = colours[i % colours.length],
      whose = RUNS.length > 1 ? `, ${run.name}` : "";
    const shared = { stroke, points: { show: false } };
    return [
      { ...shared, label: `slots in use${whose}`, width: 1.5, fill: RUNS.length > 1 ? null : `${stroke}33` },
      { ...shared, label: `slots available${whose}`, width: 1.5, dash: [5, 4] },
    ];
  });
  for (const each of series)
    legendEntry(legend, each.label, (context) =>
      line(
        context,
        [
          [0, 7],
          [26, 7],
        ],
        each.stroke,
        2,
        each.dash,
      ),
    );
  const plot = timeChart(add(parent, "div", "", { class: "slots" }), {
    height: 110,
    showAxis: true,
    series,
    data: [doubled(moments, 0), ...levels.map((level) => doubled(level, 1))],
    yScale: { range: (_, __, most) => [0, Math.max(1, most ?? 1) * 1.1] },
    yAxis: {
      space: 24,
      incrs: [1, 2, 5].flatMap((n) => [1, 10, 100, 1e3, 1e4, 1e5, 1e6].map((unit) => n * unit)).sort((a, b) => a - b),
    },
  });
  const describe = (moment, at) => [
    `At ${time(moment)}`,
    ...series.map((each, column) => `${each.label}: ${levels[column][at].toLocaleString("en")}`),
  ];
  const lastBy = (moment) => Math.max(0, moments.findLastIndex((each) => each <= moment));
  onHover(plot.over, (x) => {
    const moment = plot.posToVal(x, "x");
    return describe(moment, lastBy(moment));
  });
  let keyed = 0;
  onKeys(plot.over, "slots in use: the arrow keys go from change to change", (across, down) => {
    keyed = across || down ? within(keyed + across, 0, moments.length - 1) : lastBy(view.range[0]);
    const moment = moments[keyed];
    plot.batch(() => view.reveal(moment, moment));
    return [describe(moment, keyed), plot.valToPos(within(moment, ...view.range), "x"), 40];
  });
}
