// Charts that share one time axis, and the kind of chart whose rows are lanes of bars.

const GUTTER = 112;

// The stretch of time that every chart shows.
const view = {
  plots: [],
  whole: [0, 1],
  range: [0, 1],
  // The moment of the message that the sequence diagram is at.
  marker: null,
  // The ids of the explained run's stages that stand out. With none, all do.
  picked: new Set(),

  show(from, to) {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(to - from, 1e-5), last - first);
    const min = Math.min(Math.max(from, first), last - span);
    this.range = [min, min + span];
    for (const plot of this.plots) plot.setScale("x", { min, max: min + span });
    byId("window").textContent = `Showing ${time(min)} to ${time(min + span)}, counted from the application's start.`;
  },

  // All the lanes, and a little more than this stretch.
  fit(from, to, stages = []) {
    this.picked = new Set(stages);
    const margin = (to - from) / 20 || (this.whole[1] - this.whole[0]) / 100;
    this.widenLanes(Infinity);
    this.show(from - margin, to + margin);
  },

  get isWhole() {
    return this.range[1] - this.range[0] >= (this.whole[1] - this.whole[0]) * 0.9999;
  },

  zoom(factor, centre = (this.range[0] + this.range[1]) / 2) {
    this.show(...this.range.map((edge) => centre + (edge - centre) * factor));
    if (factor > 1 && this.isWhole) this.reset();
    else if (factor > 1) this.widenLanes(factor);
  },

  widenLanes(factor) {
    for (const plot of this.plots) plot.widenLanes?.(factor);
  },

  pan(fraction) {
    const shift = (this.range[1] - this.range[0]) * fraction;
    this.show(this.range[0] + shift, this.range[1] + shift);
  },

  // Pans, if none of this stretch is in view.
  reveal(from, to) {
    const half = (this.range[1] - this.range[0]) / 2;
    if (to < this.range[0] || from > this.range[1]) this.show(from - half, from + half);
  },

  reset() {
    this.fit(...this.whole);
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
      // A pinch arrives as the wheel with Ctrl. The plain wheel always scrolls the page.
      if (event.ctrlKey || event.metaKey)
        view.zoom(Math.exp(within(event.deltaY / 200, -0.4, 0.4)), plot.posToVal(event.offsetX, "x"));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY) && !view.isWhole) view.pan(event.deltaX / 600);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
  plot.over.addEventListener("mousemove", (event) => {
    if (event.buttons === 1 && event.shiftKey) view.pan(-event.movementX / plot.over.clientWidth);
  });
  onKey(plot.over, ["+", "="], () => view.zoom(0.5, plot.keyedMoment?.()));
  onKey(plot.over, ["-"], () => view.zoom(2));
  onKey(plot.over, ["0"], () => view.reset());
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
  // Where the keyboard is: a lane, and a position among its bars.
  let keyed = null;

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
    if (keyed) {
      const bar = keyedBar(),
        left = frame.x(starts[bar]);
      marks.keyed(context, left, frame.y(keyed.lane), frame.x(ends[bar]) - left, pitch);
    }
  }

  const plot = timeChart(parent, {
    height,
    showAxis,
    paint,
    dragsY: height / lanes.length < 13,
    yScale: { dir: -1, range: () => shown },
    yAxis: { values: () => [], grid: { show: false } },
  });
  plot.showLanes = (first, last) => {
    const top = Math.max(0, Math.floor(first + 1e-6));
    shown = [top, Math.max(top + 1, Math.min(lanes.length, Math.ceil(last - 1e-6)))];
    plot.setScale("y", { min: shown[0], max: shown[1] });
  };
  plot.widenLanes = (factor) => {
    const more = ((shown[1] - shown[0]) * (factor - 1)) / 2;
    plot.showLanes(shown[0] - more, shown[1] + more);
  };

  const keyedBar = () => lanes[keyed.lane][keyed.at];
  const inView = (moment) => within(moment, ...view.range);
  plot.keyedMoment = () => (keyed ? (inView(starts[keyedBar()]) + inView(ends[keyedBar()])) / 2 : undefined);

  // The bar at this moment in the first lane that has any, going up or down from this one.
  function nearest(lane, down, moment) {
    while (lanes[lane]?.length === 0) lane += down;
    return lanes[lane] && { lane, at: Math.max(0, lastStarted(lanes[lane], starts, moment)) };
  }

  function firstInView() {
    for (let lane = shown[0]; lane < shown[1]; lane++) {
      const at = lanes[lane]?.findIndex((bar) => ends[bar] > view.range[0] && starts[bar] < view.range[1]);
      if (at >= 0) return { lane, at };
    }
  }

  onKeys(plot.over, `${title ?? "tasks"}: the arrow keys go from bar to bar`, (across, down) => {
    if (!keyed) keyed = firstInView() ?? nearest(0, 1, view.range[0]);
    else if (down) keyed = nearest(keyed.lane + down, down, plot.keyedMoment()) ?? keyed;
    else keyed.at = within(keyed.at + across, 0, lanes[keyed.lane].length - 1);
    if (!keyed) return null;
    const bar = keyedBar(),
      shift = keyed.lane - within(keyed.lane, shown[0], shown[1] - 1);
    plot.batch(() => {
      plot.showLanes(shown[0] + shift, shown[1] + shift);
      view.reveal(starts[bar], ends[bar]);
    });
    plot.redraw(false);
    return [describe(bar), plot.valToPos(plot.keyedMoment(), "x"), plot.valToPos(keyed.lane + 1, "y")];
  });
  onKey(plot.over, ["Enter"], () => keyed && view.fit(starts[keyedBar()], ends[keyedBar()]));
  plot.over.addEventListener("blur", () => {
    keyed = null;
    plot.redraw(false);
  });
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
