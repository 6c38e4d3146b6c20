// Time and cost against the varied setting.
{
  const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9"];
  const DASHES = [[], [7, 4], [2, 3]];
  const { lines, ticks, positions } = DATA;
  const style = (i) => ({ stroke: COLOURS[i % COLOURS.length], dash: DASHES[i % DASHES.length] });
  const brief = (value) => String(Number(value.toPrecision(3)));
  const margin = (positions.at(-1) - positions[0]) / 16 || 1;
  const cross = (context, x, y, r) =>
    line(
      context,
      [
        [x - r, y - r],
        [x + r, y + r],
        [x, y],
        [x - r, y + r],
        [x + r, y - r],
      ],
      "#000",
      r / 3,
    );

  function ring(context, x, y, r) {
    context.beginPath();
    context.arc(x, y, r, 0, 2 * Math.PI);
    context.setLineDash([]);
    context.strokeStyle = "#000";
    context.lineWidth = r / 4;
    context.stroke();
  }

  function level(context, from, to, y, scale = 1) {
    const ends = [from, to].map((x) => [x, y]);
    line(context, ends, INK, 1.5 * scale, [3 * scale, 3 * scale]);
  }

  // A range is of the time with a job running, so the driver's pauses are added to it.
  const whisker = (point) =>
    point.low == null
      ? [point.fastest, point.slowest]
      : [point.low, point.high ?? point.job_time].map((end) => end + point.makespan - point.job_time);

  function chart(parent, key, yAxis, deadline) {
    const highest = Math.max(
      ...lines.flatMap(({ points }) => points.map((point) => (point && (key === "makespan" ? whisker(point)[1] : point[key])) ?? 0)),
      deadline ?? 0,
    );
    const drawDeadline = (plot) => {
      const { left, width } = plot.bbox;
      if (deadline) level(plot.ctx, left, left + width, plot.valToPos(deadline, "y", true), uPlot.pxRatio);
    };
    const annotate = (plot) =>
      lines.forEach(({ points }, i) =>
        points.forEach((point, at) => {
          if (point?.[key] == null) return;
          const x = plot.valToPos(positions[at], "x", true),
            y = (value) => plot.valToPos(value, "y", true),
            r = 5 * uPlot.pxRatio;
          if (key === "makespan" && whisker(point)[1] > whisker(point)[0]) {
            const [low, high] = whisker(point).map(y);
            line(
              plot.ctx,
              [
                [x - r, low],
                [x + r, low],
                [x, low],
                [x, high],
                [x - r, high],
                [x + r, high],
              ],
              style(i).stroke,
              uPlot.pxRatio,
            );
          }
          if (point.failed_jobs) cross(plot.ctx, x, y(point[key]), r * 1.4);
          if (point.cheapest) ring(plot.ctx, x, y(point[key]), r * 2);
        }),
      );
    // Ticks that would run into the one before are left out.
    const spaced = (plot) =>
      positions.reduce((kept, position, i) => {
        const room = 10 + 7 * Math.min(ticks[i].length, 16);
        return !kept.length ||
          ((position - kept.at(-1)) / (positions.at(-1) - positions[0] + 2 * margin)) * (plot.width - 90) >= room
          ? [...kept, position]
          : kept;
      }, []);
    const plot = new uPlot(
      {
        width: widthOf(parent),
        height: 320,
        legend: { show: false },
        cursor: { y: false, drag: { x: false } },
        scales: {
          x: { time: false, range: [positions[0] - margin, positions.at(-1) + margin] },
          y: { range: [0, highest * 1.08 || 1] },
        },
        axes: [
          axis({
            label: DATA.axis,
            size: 28,
            splits: spaced,
            values: (_, shown) => shown.map((at) => clip(ticks[positions.indexOf(at)], 16)),
          }),
          axis({ size: 76, ...yAxis }),
        ],
        series: [
          {},
          ...lines.map((_, i) => ({ ...style(i), width: 2, points: { show: true, size: 7, fill: style(i).stroke } })),
        ],
        hooks: { draw: [drawDeadline, annotate] },
      },
      [positions, ...lines.map(({ points }) => points.map((point) => point?.[key] ?? null))],
      parent,
    );
    fillWidth(plot, parent);
    const describe = (at) => {
      return [
        DATA.axis ? `${DATA.axis}=${ticks[at]}` : ticks[at],
        ...lines.map(({ label, points }) => {
          const point = points[at];
          const figures =
            point?.makespan == null
              ? "no result"
              : `${point.at_least ? "at least " : ""}${time(point.makespan)}, ${point.about}`;
          return label ? `${label}: ${figures}` : figures;
        }),
      ];
    };
    onHover(plot.over, (x) => describe(plot.posToIdx(x)));
    let keyed = 0;
    onKeys(plot.over, `${parent.id}: the arrow keys go from point to point`, (across) => {
      keyed = within(keyed + across, 0, ticks.length - 1);
      return [describe(keyed), plot.valToPos(positions[keyed], "x"), 0];
    });
  }

  lines.forEach(({ label }, i) => {
    if (label)
      legendEntry(byId("legend"), clip(label, 90), (context) =>
        line(
          context,
          [
            [0, 7],
            [26, 7],
          ],
          style(i).stroke,
          2,
          style(i).dash,
        ),
      );
  });
  if (lines.some(({ points }) => points.some((point) => point?.failed_jobs)))
    legendEntry(byId("legend"), "a job failed", (context) => cross(context, 13, 7, 6));
  if (DATA.deadline) legendEntry(byId("legend"), "the deadline", (context) => level(context, 0, 26, 7));
  if (lines.some(({ points }) => points.some((point) => point?.cheapest)))
    legendEntry(byId("legend"), "the cheapest that meets it", (context) => ring(context, 13, 7, 6));
  const times = { incrs: TIME_STEPS, values: (_, shown) => shown.map((tick) => time(tick)) };
  chart(byId("time"), "makespan", times, DATA.deadline);
  chart(byId("cost"), "spent", { values: (_, shown) => shown.map(brief) });
}
