// What the controls of each interactive figure do.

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

function showMolecule(id, show, view) {
  const figure = document.getElementById(id);
  if (document.createElement("canvas").getContext("webgl")) show(figure, view);
  else figure.querySelector(".molecule").textContent = "This browser has WebGL switched off, and cannot draw the molecule.";
}

if (views.mappings) showMolecule("figure-molecule", showColoured, views.mappings);
