// What the controls of each interactive figure do.

const stateColour = (state) => PALETTE[(state - 1) % PALETTE.length];

function showColoured(figure, view) {
  const molecule = new Molecule(figure, view);
  const menu = figure.querySelector("select");
  const colourBy = (values) => (atom) => scaleColour(values[atom] / view.limit);

  function draw() {
    const colours = { atomColour: colourBy(view.atomValues), residueColour: colourBy(view.residueValues) };
    molecule.paint(molecule.models[0], { ...colours, spheres: view.spheres[menu.value] });
    molecule.viewer.render();
  }

  molecule.tellOnHover((atom) => `${view.names[atom]}: ${view.atomValues[atom]?.toPrecision(2) ?? "not measured"}`);
  menu.onchange = draw;
  draw();
}

function showStates(figure, view) {
  const molecule = new Molecule(figure, view);
  const boxes = [...figure.querySelectorAll("[type=checkbox]")];

  function draw() {
    const shown = molecule.models.filter((_, index) => boxes[index].checked);
    molecule.models.forEach((model, index) => {
      if (!shown.includes(model)) model.setStyle({}, {});
      else molecule.paint(model, { atomColour: () => stateColour(index + 1), withSticks: shown.length === 1 });
    });
    molecule.labelled = shown[0];
    molecule.viewer.render();
  }

  molecule.tellOnHover((atom) => view.names[atom]);
  for (const box of boxes) box.onchange = draw;
  draw();
}

function showFrames(figure, view) {
  const [menu, slider, output] = ["select", "input", "output"].map((tag) => figure.querySelector(tag));
  const planes = view.planes.map((plane) => new Plane(figure.querySelector(".planes"), plane, pick));
  const shownRows = () => [...view.run.keys()].filter((row) => !menu.value || view.run[row] === Number(menu.value));

  function pick(row) {
    slider.value = shownRows().indexOf(row);
    draw();
  }

  function draw() {
    const rows = shownRows();
    slider.max = rows.length - 1;
    const row = rows[slider.value];
    const time = view.time[row] === null ? "" : ` at ${+(view.time[row] / 1000).toFixed(4)} ns`;
    output.textContent = `Simulation ${view.run[row]}, frame ${view.frame[row]}${time}: state ${view.state[row]}`;
    for (const plane of planes) plane.draw(rows, (each) => stateColour(view.state[each]), row);
  }

  menu.onchange = slider.oninput = draw;
  addEventListener("resize", draw);
  draw();
}

function showMolecule(id, show, view) {
  const figure = document.getElementById(id);
  if (document.createElement("canvas").getContext("webgl")) show(figure, view);
  else figure.querySelector(".molecule").textContent = "This browser has WebGL switched off, and cannot draw the molecule.";
}

if (views.mappings) showMolecule("figure-molecule", showColoured, views.mappings);
if (views.comparison) showMolecule("figure-differences", showColoured, views.comparison);
if (views.landscape) showMolecule("figure-states", showStates, views.landscape.states);
if (views.landscape) showFrames(document.getElementById("figure-frames"), views.landscape.frames);
