// What is drawn on a bar to say how it went. Marks differ in shape, so that none depends on colour.

const marks = {
  halo(context, points, width = 2) {
    line(context, points, "#fff", width + 2);
    line(context, points, "#000", width);
  },
  failed(context, x, y, width, height) {
    const r = Math.max(3, Math.min(5, height / 2 - 2)),
      cx = x + width - Math.min(width / 2, r + 3),
      cy = y + height / 2;
    marks.halo(context, [
      [cx - r, cy - r],
      [cx + r, cy + r],
      [cx, cy],
      [cx - r, cy + r],
      [cx + r, cy - r],
    ]);
  },
  killed(context, x, y, width, height) {
    const side = Math.max(5, Math.min(9, height - 6)),
      left = x + width - Math.min(width / 2, side) - side / 2,
      top = y + (height - side) / 2;
    context.fillStyle = "#fff";
    context.fillRect(left - 1, top - 1, side + 2, side + 2);
    context.fillStyle = "#000";
    context.fillRect(left, top, side, side);
  },
  copy(context, x, y, width, height) {
    const cx = x + Math.min(width / 2, 10),
      cy = y + height / 2;
    marks.halo(
      context,
      [
        [cx - 3, cy],
        [cx, cy - 3],
        [cx + 3, cy],
        [cx, cy + 3],
        [cx - 3, cy],
        [cx, cy - 3],
      ],
      3,
    );
  },
  // A turned-down corner.
  rerun(context, x, y, _, height) {
    const side = within(height / 2, 5, 9);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + side, y);
    context.lineTo(x, y + side);
    context.closePath();
    context.strokeStyle = "#fff";
    context.lineWidth = 2;
    context.stroke();
    context.fillStyle = "#000";
    context.fill();
  },
  again(context, x, y, width, height) {
    context.save();
    context.beginPath();
    context.rect(x, y + height * 0.78, width, height * 0.22);
    context.clip();
    for (let left = x - height; left < x + width; left += 6)
      line(
        context,
        [
          [left, y + height],
          [left + height, y],
        ],
        "#fff",
        2,
      );
    context.restore();
  },
  critical(context, x, y, width, height) {
    context.strokeStyle = "#000";
    context.lineWidth = height >= 8 && width >= 8 ? 2 : 1;
    context.strokeRect(x + 0.5, y + 0.5, width - 1, Math.max(height - 1, 1));
  },
  keyed(context, x, y, width, height) {
    for (const [colour, thickness] of [
      ["#fff", 5],
      ["#0969da", 3],
    ]) {
      context.strokeStyle = colour;
      context.lineWidth = thickness;
      context.strokeRect(x, y, width, height);
    }
  },
  lost(context, x, y, _, height) {
    const cy = y + height / 2;
    marks.halo(
      context,
      [
        [x, y],
        [x, y + height],
      ],
      3,
    );
    marks.halo(
      context,
      [
        [x + 2, cy - 5],
        [x + 9, cy],
        [x + 2, cy + 5],
      ],
      3,
    );
  },
};
const MARK_NAMES = {
  critical: "on the critical path",
  failed: "failed",
  killed: "killed",
  copy: "speculative copy",
  rerun: "rerun",
  again: "recomputes lost output",
  lost: "executor lost",
};
