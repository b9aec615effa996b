// Frames as points in a plane of two slow coordinates, with one of them marked.

const PLANE_MARGIN = 24;

class Plane {
  // `onPick` is given the row of the frame nearest to a click.
  constructor(parent, { name, points: [x, y] }, onPick) {
    Object.assign(this, { name, x, y, rows: [] });
    this.canvas = parent.appendChild(document.createElement("canvas"));
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const distance = (row) => Math.hypot(this.across(this.x[row]) - offsetX, this.down(this.y[row]) - offsetY);
      onPick(this.rows.reduce((nearest, row) => (distance(row) < distance(nearest) ? row : nearest)));
    };
  }

  // The axes span all frames, so that simulations can be compared.
  draw(rows, colourOf, marked) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const pen = freshPen(this.canvas, width, height);
    this.rows = rows;
    this.across = stretched(this.x, PLANE_MARGIN + 8, width - 8);
    this.down = stretched(this.y, height - PLANE_MARGIN - 8, 8);
    this.drawAxes(pen, width, height);
    pen.globalAlpha = 0.65;
    for (const row of rows) {
      pen.fillStyle = colourOf(row);
      pen.fillRect(this.across(this.x[row]) - 1.5, this.down(this.y[row]) - 1.5, 3, 3);
    }
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "black", lineWidth: 2.5 });
    pen.arc(this.across(this.x[marked]), this.down(this.y[marked]), 6, 0, 2 * Math.PI);
    pen.stroke();
  }

  drawAxes(pen, width, height) {
    pen.strokeStyle = "#bbb";
    pen.strokeRect(PLANE_MARGIN, 1, width - PLANE_MARGIN - 1, height - PLANE_MARGIN - 1);
    pen.fillText(`${this.name} coordinate 1`, (width + PLANE_MARGIN) / 2, height - PLANE_MARGIN / 2);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(`${this.name} coordinate 2`, (PLANE_MARGIN - height) / 2, PLANE_MARGIN / 2);
    pen.restore();
  }
}

// A function that takes the least of the values to `from`, and the greatest to `to`.
function stretched(values, from, to) {
  const [least, greatest] = [Math.min(...values), Math.max(...values)];
  return (value) => from + ((value - least) / (greatest - least || 1)) * (to - from);
}
