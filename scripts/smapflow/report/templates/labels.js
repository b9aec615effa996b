// Labels on a canvas, each moved aside until it covers no other. A canvas reads no markup in them.

const LABEL_HEIGHT = 18;
const LEADER_LENGTHS = [26, 46, 68];
const LEADER_TURNS = [0, 0.6, -0.6, 1.2, -1.2, 2, -2, Math.PI];

// Clears a canvas, sharp enough for paper, and gives a pen that draws in CSS pixels.
function freshPen(canvas, width, height) {
  const sharpness = Math.max(devicePixelRatio, 2);
  canvas.width = width * sharpness;
  canvas.height = height * sharpness;
  const pen = canvas.getContext("2d");
  pen.scale(sharpness, sharpness);
  return Object.assign(pen, { font: "13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
}

// Labels are { x, y, text, named }. Earlier ones choose first, and one with no room is left out.
function drawLabels(pen, labels, width, height) {
  const taken = [];
  const isInside = (box) =>
    Math.abs(box.x - width / 2) <= (width - box.width) / 2 && Math.abs(box.y - height / 2) <= (height - LABEL_HEIGHT) / 2;
  const isFree = (box) =>
    taken.every((other) => Math.abs(box.x - other.x) > (box.width + other.width) / 2 || Math.abs(box.y - other.y) > LABEL_HEIGHT);

  for (const label of labels.filter((label) => isInside({ ...label, width: 0 }))) {
    const outward = Math.atan2(label.y - height / 2, label.x - width / 2);
    const box = placesAround(label, outward, pen.measureText(label.text).width + 8).find((box) => isInside(box) && isFree(box));
    if (box) taken.push({ ...box, label });
  }
  pen.strokeStyle = "#555";
  for (const { x, y, label } of taken) {
    pen.moveTo(label.x, label.y);
    pen.lineTo(x, y);
  }
  pen.stroke();
  for (const { x, y, width, label } of taken) {
    pen.fillStyle = label.named ? "#222" : "white";
    pen.fillRect(x - width / 2, y - LABEL_HEIGHT / 2, width, LABEL_HEIGHT);
    pen.fillStyle = label.named ? "white" : "#444";
    pen.fillText(label.text, x, y + 1);
  }
}

function placesAround({ x, y }, outward, width) {
  return LEADER_LENGTHS.flatMap((length) =>
    LEADER_TURNS.map((turn) => ({
      x: x + (length + width / 2) * Math.cos(outward + turn),
      y: y + length * Math.sin(outward + turn),
      width,
    })),
  );
}
