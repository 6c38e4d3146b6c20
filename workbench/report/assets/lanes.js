// Charts that share one time axis, and the kind of chart whose rows are lanes of bars.

const GUTTER = 112;

// The stretch of time that every chart shows.
const view = {
  plots: [],
  whole: [0, 1],
  range: [0, 1],
  // The moment of the message that the sequence diagram is at.
  marker: null,

  show(from, to) {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(to - from, 1e-5), last - first);
    const min = Math.min(Math.max(from, first), last - span);
    this.range = [min, min + span];
    for (const plot of this.plots) plot.setScale("x", { min, max: min + span });
    byId("window").textContent = `Showing ${time(min)} to ${time(min + span)}, counted from the application's start.`;
  },

  zoom(factor, centre = (this.range[0] + this.range[1]) / 2) {
    this.show(...this.range.map((edge) => centre + (edge - centre) * factor));
  },

  pan(fraction) {
    const shift = (this.range[1] - this.range[0]) * fraction;
    this.show(this.range[0] + shift, this.range[1] + shift);
  },

  reset() {
    for (const plot of this.plots) plot.showLanes?.();
    this.show(...this.whole);
  },

  mark(moment) {
    this.marker = moment;
    for (const plot of this.plots) plot.redraw(false);
  },
};

// A uPlot on the shared axis. `paint` draws on it in CSS pixels, with the origin at the plotting area's corner.
function timeChart(
  parent,
  { height, showAxis, series = [{}], data = [view.whole, [null, null]], yScale, yAxis, paint, dragsY },
) {
  const drawn = (plot) => {
    const context = plot.ctx,
      ratio = uPlot.pxRatio,
      { left, top, width, height } = plot.bbox;
    context.save();
    context.setTransform(ratio, 0, 0, ratio, left, top);
    context.font = `12px ${FONT}`;
    context.textBaseline = "middle";
    paint?.(context, width / ratio, height / ratio, plot);
    const x = view.marker === null ? -1 : plot.valToPos(view.marker, "x");
    if (x >= 0 && x <= width / ratio)
      line(
        context,
        [
          [x, 0],
          [x, height / ratio],
        ],
        "#D55E00",
        2,
      );
    context.restore();
  };
  const selected = (plot) => {
    const { left, top, width, height } = plot.select;
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width < 4) return;
    if (dragsY) plot.showLanes(plot.posToVal(top, "y"), plot.posToVal(top + height, "y"));
    view.show(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  };
  const labels = (_, ticks) => ticks.map((tick) => (showAxis ? time(tick, 6) : ""));
  const plot = new uPlot(
    {
      width: widthOf(parent),
      height: height + (showAxis ? 30 : 6),
      padding: [4, 26, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: true, y: Boolean(dragsY), uni: 24, setScale: false },
        bind: {
          dblclick: () => () => view.reset(),
          mousedown: (_, __, handle) => (event) => event.button || event.shiftKey || handle(event),
        },
      },
      scales: { x: { time: false, range: () => view.range }, y: yScale },
      axes: [
        axis({ size: showAxis ? 26 : 2, space: 100, incrs: TIME_STEPS, values: labels }),
        axis({ size: GUTTER, ...yAxis }),
      ],
      series: [{}, ...series],
      hooks: { draw: [drawn], setSelect: [selected] },
    },
    data,
    parent,
  );
  plot.over.addEventListener(
    "wheel",
    (event) => {
      const atWidest = view.range[1] - view.range[0] >= (view.whole[1] - view.whole[0]) * 0.9999;
      if (atWidest && event.deltaY >= 0) return; // the page scrolls instead
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX / 600);
      else view.zoom(Math.exp(Math.max(-0.4, Math.min(0.4, event.deltaY / 200))), plot.posToVal(event.offsetX, "x"));
    },
    { passive: false },
  );
  plot.over.addEventListener("mousemove", (event) => {
    if (event.buttons === 1 && event.shiftKey) view.pan(-event.movementX / plot.over.clientWidth);
  });
  fillWidth(plot, parent);
  view.plots.push(plot);
  return plot;
}

// The position of the last of these bars to start by this moment, or -1.
function lastStarted(bars, starts, moment) {
  let low = 0,
    high = bars.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (starts[bars[middle]] <= moment) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// `lanes` holds, for each lane, the numbers of its bars in order of time. The hooks are all optional but `colour`:
// `under` and `over` paint around the bars, `decorate` on one bar, and `describe` and `describeLane` fill the tooltip.
function laneChart(
  parent,
  { lanes, starts, ends, height, showAxis, title, colour, label, under, decorate, over, describe, describeLane },
) {
  let shown = [0, Math.max(lanes.length, 1)];

  function paint(context, width, height) {
    const [from, to] = view.range,
      pitch = height / (shown[1] - shown[0]),
      gap = pitch >= 6 ? 1 : 0;
    const frame = {
      width,
      height,
      pitch,
      x: (moment) => Math.max(-4, Math.min(width + 4, ((moment - from) / (to - from)) * width)),
      y: (lane) => (lane - shown[0]) * pitch,
    };
    context.fillStyle = QUIET;
    context.textAlign = "right";
    if (title) context.fillText(title, -8, Math.min(height / 2, 15));
    under?.(context, frame);
    context.beginPath();
    context.rect(0, 0, width, height);
    context.clip();
    context.textAlign = "left";
    const decorated = [];
    // Which pixels of the current row are painted. Thin lanes share a row, and most of their bars then add nothing.
    const painted = new Uint8Array(Math.ceil(width) + 12);
    let row = null;
    for (let lane = shown[0]; lane < shown[1]; lane++) {
      const bars = lanes[lane] ?? [],
        top = Math.round(frame.y(lane)) + gap;
      const tall = Math.max(1, Math.round(frame.y(lane + 1)) - top - gap);
      if (top !== row) painted.fill(0);
      row = top;
      for (let i = Math.max(0, lastStarted(bars, starts, from - 1e-9)); i < bars.length && starts[bars[i]] <= to; i++) {
        const bar = bars[i],
          left = Math.round(frame.x(starts[bar])),
          right = Math.round(frame.x(ends[bar]));
        if (ends[bar] < from) continue;
        const wide = Math.max(1, right - left - (right - left > 4 ? 1 : 0));
        if (decorate?.wanted(bar)) decorated.push([bar, left, top, wide, tall]);
        const bare = painted.indexOf(0, left + 4);
        if (bare < 0 || bare >= left + 4 + wide) continue;
        painted.fill(1, left + 4, left + 4 + wide);
        context.fillStyle = colour(bar);
        context.fillRect(left, top, wide, tall);
        const text =
          wide > 24 &&
          tall >= 13 &&
          label?.(bar).find((each) => context.measureText(each).width < wide - (decorate?.wanted(bar) ? 24 : 14));
        if (text) {
          context.fillStyle = inkOn(colour(bar));
          context.fillText(text, Math.max(left, 0) + 9, top + tall / 2 + 1);
        }
      }
    }
    // Tells a painter whether a mark of this kind has yet to be drawn hereabouts.
    const drawn = new Set();
    const isFirst = (kind, x, y) => drawn.size < drawn.add(`${kind} ${x >> 3} ${y >> 3}`).size;
    for (const box of decorated) decorate.paint(context, ...box, isFirst);
    over?.(context, frame);
  }

  const plot = timeChart(parent, {
    height,
    showAxis,
    paint,
    dragsY: height / lanes.length < 13,
    yScale: { dir: -1, range: () => shown },
    yAxis: { values: () => [], grid: { show: false } },
  });
  plot.showLanes = (first = 0, last = lanes.length) => {
    const top = Math.max(0, Math.floor(first + 1e-6));
    shown = [top, Math.max(top + 1, Math.min(lanes.length, Math.ceil(last - 1e-6)))];
    plot.setScale("y", { min: shown[0], max: shown[1] });
  };
  onHover(plot.over, (x, y) => {
    const lane = Math.floor(plot.posToVal(y, "y")),
      bars = lanes[lane] ?? [];
    const moment = plot.posToVal(x, "x"),
      reach = plot.posToVal(x + 3, "x") - moment;
    const at = lastStarted(bars, starts, moment);
    // A bar too thin to point at is found from a few pixels away.
    const near = [at, at + 1, at - 1]
      .map((i) => bars[i])
      .filter((bar) => starts[bar] - reach <= moment && moment <= ends[bar] + reach);
    const bar = near.find((each) => ends[each] - starts[each] < reach) ?? near[0];
    return bar === undefined ? describeLane?.(lane, moment) : describe(bar);
  });
  return plot;
}
