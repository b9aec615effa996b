// A molecule that views.py has described, in a figure that molecule.html has laid out.

class Molecule {
  constructor(figure, view) {
    this.view = view;
    this.box = figure.querySelector(".molecule");
    this.viewer = $3Dmol.createViewer(this.box, { backgroundColor: "white", antialias: true, disableFog: true, orthographic: true });
    this.viewer.setViewStyle({ style: "outline", color: "#444", width: 0.03 });
    this.models = view.structures.map((text) => this.addModel(text));
    this.labelled = this.models[0];
    this.overlay = this.box.appendChild(Object.assign(document.createElement("canvas"), { className: "overlay" }));
    this.viewer.setViewChangeCallback(() => this.drawOverlay());
    this.leaveScrollingToThePage();

    for (const button of figure.querySelectorAll("[data-zoom]")) button.onclick = () => this.viewer.zoom(Number(button.dataset.zoom));
    figure.querySelector("[data-reset]").onclick = () => this.reset();
    this.pointed = figure.querySelector(".pointed");
    // A printer gets nothing from WebGL, so the overlay takes a copy of the picture.
    addEventListener("beforeprint", () => this.drawOverlay({ withMolecule: true }));
    addEventListener("afterprint", () => this.drawOverlay());
    this.reset();
  }

  // The bonds are the topology's, in place of those that the viewer would guess.
  addModel(text) {
    const model = this.viewer.addModel(text, "pdb");
    const atoms = model.selectedAtoms({});
    for (const atom of atoms) Object.assign(atom, { bonds: [], bondOrder: [] });
    for (const [one, other] of this.view.bonds.flatMap((bond) => [bond, bond.toReversed()])) {
      atoms[one].bonds.push(other);
      atoms[one].bondOrder.push(1);
    }
    return model;
  }

  // The colours are functions of an atom's index. Call `viewer.render` afterwards.
  paint(model, { atomColour, residueColour = atomColour, spheres = [], withSticks = true }) {
    const { cartoon, tube, sticks, balls } = this.view.parts;
    const atoms = model.selectedAtoms({});
    const draw = (indices, shape, options, colourOf) => {
      for (const index of indices) atoms[index].style[shape] = { ...options, color: colourOf(index) };
    };
    model.setStyle({}, {});
    draw(cartoon, "cartoon", { arrows: true, style: "oval", thickness: 0.35 }, residueColour);
    draw(withSticks || !cartoon.length ? sticks : [], "stick", { radius: 0.18 }, atomColour);
    draw(tube, "stick", { radius: 0.8 }, residueColour);
    draw(balls, "sphere", { radius: 0.45 }, atomColour);
    draw(spheres, "sphere", { radius: tube.length ? 1.6 : 0.7 + atoms.length / 12000 }, atomColour);
  }

  tellOnHover(describe) {
    const hint = this.pointed.textContent;
    const tell = (atom) => (this.pointed.textContent = describe(atom.index));
    this.viewer.setHoverDuration(100);
    this.viewer.setHoverable({}, true, tell, () => (this.pointed.textContent = hint));
  }

  // Face on, as the structures were laid out, and as large as the box allows.
  reset() {
    this.viewer.setView([0, 0, 0, 0, 0, 0, 0, 1]).zoomTo();
    const places = this.onScreen(this.viewer.selectedAtoms({}));
    const reach = (axis, size) => places.reduce((most, place) => Math.max(most, Math.abs((2 * place[axis]) / size - 1)), 0);
    this.viewer.zoom(0.84 / Math.max(reach("x", this.box.clientWidth), reach("y", this.box.clientHeight)));
  }

  onScreen(atoms) {
    const { left, top } = this.box.getBoundingClientRect();
    return this.viewer.modelToScreen(atoms).map(({ x, y }) => ({ x: x - left - scrollX, y: y - top - scrollY }));
  }

  drawOverlay({ withMolecule = false } = {}) {
    if (matchMedia("print").matches && !withMolecule) return;
    const { clientWidth: width, clientHeight: height } = this.box;
    const pen = freshPen(this.overlay, width, height);
    if (withMolecule) pen.drawImage(this.viewer.getCanvas(), 0, 0, width, height);
    if (!this.labelled) return;
    const atoms = this.labelled.selectedAtoms({});
    const places = this.onScreen(this.view.labels.map((label) => atoms[label.atom]));
    drawLabels(pen, this.view.labels.map((label, index) => ({ ...label, ...places[index] })), width, height);
  }

  // The viewer would take the wheel and every touch. It gets Ctrl with the wheel, and two fingers.
  leaveScrollingToThePage() {
    const intercept = (type, handle) => this.box.addEventListener(type, handle, { capture: true, passive: false });
    intercept("wheel", (event) => {
      event.stopPropagation();
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.viewer.zoom(Math.exp(-event.deltaY / 500));
    });
    for (const type of ["touchstart", "touchmove"]) {
      intercept(type, (event) => event.touches.length === 1 && event.stopPropagation());
    }
    intercept("pointermove", (event) => event.pointerType === "touch" && this.viewer.rotate(event.movementX, "vy"));
  }
}

// From -1 to 1 along the colour scale.
function scaleColour(value) {
  const [zero, end] = [COLOUR_SCALE[1], COLOUR_SCALE[value < 0 ? 0 : 2]].map((colour) => $3Dmol.CC.color(colour));
  const mixed = (channel) => zero[channel] + Math.min(Math.abs(value), 1) * (end[channel] - zero[channel]);
  return new $3Dmol.Color(mixed("r"), mixed("g"), mixed("b")).getHex();
}
