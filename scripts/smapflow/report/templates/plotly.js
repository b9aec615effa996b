const options = { displaylogo: false, responsive: true, displayModeBar: false };
const element = (id) => document.getElementById(id);

function points(positions) {
  const axis = (index) => positions.map((position) => position && position[index]);
  return { type: "scatter3d", x: axis(0), y: axis(1), z: axis(2) };
}

function sticks(positions, bonds, color, width) {
  const ends = bonds.flatMap(([first, second]) => [positions[first], positions[second], null]);
  return { ...points(ends), mode: "lines", line: { color, width }, hoverinfo: "skip" };
}

function moleculeLayout() {
  const hidden = () => ({ visible: false });
  const scene = { xaxis: hidden(), yaxis: hidden(), zaxis: hidden(), aspectmode: "data", dragmode: "orbit" };
  scene.camera = { eye: { x: 0, y: 0, z: 1.8 }, up: { x: 0, y: 1, z: 0 } };
  return { scene, showlegend: false, margin: { l: 0, r: 0, t: 0, b: 0 } };
}

function showLandscapes(view) {
  const colourOf = (state) => PALETTE[(state - 1) % PALETTE.length];
  const states = view.representatives.map((_, index) => index + 1);
  const spaces = view.spaces;
  let rows = [];

  function traces(chosen, style) {
    return spaces.map(([, [x, y]], index) => ({
      mode: "markers",
      xaxis: `x${index + 1}`,
      yaxis: `y${index + 1}`,
      x: chosen.map((row) => x[row]),
      y: chosen.map((row) => y[row]),
      customdata: chosen,
      ...style,
      showlegend: index === 0 && "name" in style,
    }));
  }

  function describe(row) {
    const time = view.time[row] === null ? "" : ` at ${+(view.time[row] / 1000).toFixed(4)} ns`;
    return `frame ${view.frame[row]}: run ${view.run[row]}${time}, state ${view.state[row]}`;
  }

  function mark(row) {
    element("frame").value = rows.indexOf(row);
    element("chosen").textContent = describe(row);
    const place = (axis) => spaces.map(([, coordinates]) => [coordinates[axis][row]]);
    Plotly.restyle("landscapes", { x: place(0), y: place(1) }, [2 * states.length, 2 * states.length + 1]);
  }

  function draw() {
    const run = element("run").value;
    rows = [...view.run.keys()].filter((row) => !run || view.run[row] === Number(run));
    element("frame").max = rows.length - 1;
    const clouds = states.flatMap((state) => {
      const inside = rows.filter((row) => view.state[row] === state);
      const marker = { color: colourOf(state), size: 4, opacity: 0.6 };
      const labels = { name: `state ${state}`, legendgroup: state, text: inside.map(describe), hoverinfo: "text" };
      return traces(inside, { type: "scattergl", marker, ...labels });
    });
    const marker = { symbol: "x", size: 14, color: "black", line: { color: "white", width: 1 } };
    const layout = { grid: { rows: 1, columns: 2, pattern: "independent" }, margin: { t: 10, r: 0 }, legend: { itemsizing: "constant" } };
    spaces.forEach(([name], index) => {
      for (const [axis, number] of [["xaxis", 1], ["yaxis", 2]]) {
        layout[axis + (index ? index + 1 : "")] = { title: { text: `${name} coordinate ${number}` }, zeroline: false };
      }
    });
    Plotly.react("landscapes", [...clouds, ...traces([], { type: "scattergl", marker, hoverinfo: "skip" })], layout, options);
    mark(rows[0]);
  }

  function showState() {
    const state = Number(element("state").value);
    const structure = sticks(view.structures[state - 1], view.bonds, colourOf(state), 8);
    Plotly.react("structure", [structure], moleculeLayout(), options);
  }

  for (const run of new Set(view.run)) element("run").add(new Option(run));
  for (const state of states) element("state").add(new Option(state));
  draw();
  showState();
  element("run").onchange = draw;
  element("state").onchange = showState;
  element("frame").oninput = () => mark(rows[element("frame").value]);
  element("landscapes").on("plotly_click", (click) => mark(click.points[0].customdata));
}

if (views.landscape) showLandscapes(views.landscape);
