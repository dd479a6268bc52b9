// Draws the report's charts from the runs' envelopes.
"use strict";

const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#7f7f00"];
const RED = "#c62828";
const ALL = "all";
const colour = (k) => COLOURS[k % COLOURS.length];
// Plotly reads tags, entities and %{...} in the strings that it shows.
const text = (name) => name.replace(/[&<>%]/g, (c) => `&#${c.charCodeAt(0)};`);

function floats(encoded) {
  const letters = atob(encoded), bytes = new Uint8Array(letters.length);
  for (let k = 0; k < letters.length; k++) bytes[k] = letters.charCodeAt(k);
  return new Float32Array(bytes.buffer);
}

// Gives each run `columns`: by group and name, the low and high side of the envelope.
function unpack(run, number) {
  run.colour = colour(number);
  run.columns = new Map();
  if (!run.groups) return run;
  const low = floats(run.low), high = floats(run.high), size = run.from.length;
  let at = 0;
  for (const [group, names] of run.groups) {
    const columns = names.map((name) => [name, { low: low.subarray(at, at + size), high: high.subarray(at, (at += size)) }]);
    const present = group === "error" ? (value) => value > 0 : Number.isFinite; // an idle task has none
    run.columns.set(group, new Map(columns.filter(([, column]) => column.high.some(present))));
  }
  return run;
}

const runs = JSON.parse(document.getElementById("runs").textContent).map(unpack);
const several = runs.length > 1;
const boxes = [...document.querySelectorAll("input[data-run]")];
const shown = () => runs.filter((run, k) => run.groups && (!several || boxes[k].checked));
const columnsOf = (run, group) => run.columns.get(group) ?? new Map();
const namesOf = (group, among = runs) => [...new Set(among.flatMap((run) => [...columnsOf(run, group).keys()]))];
const peak = (column) => column.high.reduce((most, high, k) => Math.max(most, Math.abs(high) || 0, -column.low[k] || 0), 0);
const silent = (run, k) => k > 0 && run.from[k] - run.to[k - 1] > 0.11;
const drawn = runs.filter((run) => run.groups);
const whole = [Math.min(...drawn.map((run) => run.from[0])), Math.max(...drawn.map((run) => run.to.at(-1)))];
whole[1] += 0.005 * (whole[1] - whole[0]) + 1e-3;

// A line through both extremes of each span, the nearer first, so that smooth curves stay smooth.
function line(run, column, name, style, sign = 1) {
  const x = [], y = [];
  for (let k = 0; k < run.from.length; k++) {
    if (silent(run, k)) { x.push(run.from[k]); y.push(null); }
    const low = column.low[k], high = column.high[k], falling = sign * y.at(-1) > (low + high) / 2;
    x.push(run.from[k]);
    y.push(sign * (falling ? high : low));
    if (run.to[k] > run.from[k] || high > low) { x.push(run.to[k]); y.push(sign * (falling ? low : high)); }
  }
  return { x, y, name: text(name), meta: name, mode: "lines", line: { width: 1.4, ...style }, hoverlabel: { namelength: -1 } };
}

// A bar wherever `holds`. Its ends are marked, so that a single cycle stays in sight.
function bars(run, row, holds, color) {
  const x = [];
  for (let k = 0; k < run.from.length; k++) {
    if (!holds(k)) continue;
    if (k && holds(k - 1) && !silent(run, k)) x[x.length - 2] = run.to[k];
    else x.push(run.from[k], run.to[k], null);
  }
  const marker = { symbol: "line-ns", size: 9, line: { color, width: 2 } };
  return { x, y: x.map(() => row), mode: "lines+markers", line: { color, width: 12 }, marker, hoverinfo: "x" };
}

// `second` is a group that is drawn dotted beside the first.
const curves = (group, second, secondName) => (picked) => ({
  traces: shown().flatMap((run) => [...columnsOf(run, group)].flatMap(([name, column], k) => {
    if (picked !== ALL && picked !== name) return [];
    const color = several ? run.colour : colour(k), other = columnsOf(run, second).get(name);
    const label = !several ? name : picked === ALL ? `${run.label}: ${name}` : run.label;
    const beside = other ? [line(run, other, `${label}, ${secondName}`, { color, dash: "dot", width: 1 })] : [];
    return [line(run, column, label, { color }), ...beside];
  })),
});

const timeline = (group, flickers) => () => {
  const traces = [], labels = [], among = shown();
  for (const name of namesOf(group, among)) for (const run of among) {
    const column = columnsOf(run, group).get(name), row = labels.length;
    if (!column || (!flickers && !peak(column))) continue;
    labels.push(text(among.length > 1 ? `${name} (${runs.indexOf(run) + 1})` : name) + " ");
    traces.push(bars(run, row, (k) => column.high[k] > 0, run.colour));
    if (flickers) traces.push(bars(run, row, (k) => column.high[k] > column.low[k], "#1c2430"));
  }
  const yaxis = { tickvals: labels.map((_, row) => row), ticktext: labels, range: [labels.length - 0.5, -0.5], fixedrange: true, zeroline: false };
  return { traces, yaxis, height: 70 + 22 * labels.length };
};

function torques(joint) {
  const { traces } = curves("torque", "recorded", "recorded")(joint);
  for (const run of shown()) {
    const limit = columnsOf(run, "limit").get(joint), style = { color: RED, dash: "dash", width: 1 };
    if (limit) traces.push(line(run, limit, "limit", style), line(run, limit, "limit", style, -1));
  }
  return { traces };
}

function share(run, joint) {
  const torque = columnsOf(run, "torque").get(joint);
  return (torque && peak(torque) / peak(columnsOf(run, "limit").get(joint))) || 0;
}

function shares() {
  const joints = namesOf("torque"), x = joints.map((_, k) => k);
  return {
    traces: shown().map((run) => ({ type: "bar", x, y: joints.map((joint) => share(run, joint)), meta: run.label, marker: { color: run.colour }, hoverinfo: "y" })),
    xaxis: { tickvals: x, ticktext: joints.map(text), automargin: true, fixedrange: true },
    yaxis: { range: [0, 1.02], tickformat: ".0%", fixedrange: true },
  };
}

const charts = [];
let range = whole;

function legend(traces) {
  const named = new Map(traces.filter((trace) => trace.meta).map((trace) => [trace.meta, trace.line ?? trace.marker]));
  return [...named].map(([name, { color, dash }]) => {
    const item = document.createElement("li"), sample = document.createElement("span");
    sample.style.borderTop = `3px ${{ dot: "dotted", dash: "dashed" }[dash] ?? "solid"} ${color}`;
    item.append(sample, name);
    return item;
  });
}

function draw(chart) {
  const { traces, xaxis, yaxis, height } = chart.build(chart.select?.value ?? ALL);
  chart.timed = !xaxis;
  chart.empty.hidden = traces.length > 0;
  chart.plot.hidden = !traces.length;
  chart.legend.replaceChildren(...legend(traces));
  if (!traces.length) return;
  const faults = chart.timed ? shown().flatMap((run) => run.faults.slice(0, 50)) : [];
  Plotly.react(chart.plot, traces, {
    height: height ?? 300,
    margin: { l: 280, r: 16, t: 16, b: 36 },
    font: { family: "system-ui, sans-serif", size: 12 },
    xaxis: xaxis ?? { range: [...range], ticksuffix: " s", zeroline: false },
    yaxis: { title: { text: chart.unit }, exponentformat: "e", minexponent: 6, ...yaxis },
    showlegend: false,
    shapes: faults.map((x) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: RED, width: 1 } })),
  }, { responsive: true, displaylogo: false, doubleClick: "autosize", modeBarButtons: [["toImage", "zoom2d", "pan2d", "autoScale2d"]] });
  if (chart.listening) return;
  chart.listening = true;
  chart.plot.on("plotly_relayout", (change) => follow(chart, change));
  chart.plot.on("plotly_click", ({ points }) => chart.clicked?.(points[0].x));
}

// Zooming one chart zooms the others.
function follow(source, change) {
  if (!source.timed || !("xaxis.range[0]" in change || change["xaxis.autorange"])) return;
  range = change["xaxis.autorange"] ? whole : [change["xaxis.range[0]"], change["xaxis.range[1]"]];
  for (const chart of charts) {
    if (chart.timed && !chart.plot.hidden) Plotly.relayout(chart.plot, { "xaxis.range": [...range] });
  }
}

function add(title, hint, unit, group, build, choices) {
  if (!namesOf(group).length) return;
  const section = document.getElementById("charts").appendChild(document.createElement("section"));
  const make = (tag, properties) => section.appendChild(Object.assign(document.createElement(tag), properties));
  const chart = { build, unit };
  make("h2", { textContent: title });
  if (choices?.length > 1) {
    chart.select = make("select", { ariaLabel: title, onchange: () => draw(chart) });
    for (const choice of choices) chart.select.add(new Option(choice, choice));
  } else if (choices) chart.build = () => build(choices[0]);
  make("p", { className: "hint", textContent: hint });
  chart.empty = make("p", { textContent: "None.", hidden: true });
  const frame = make("div", { className: "frame" });
  chart.plot = frame.appendChild(document.createElement("div"));
  chart.legend = frame.appendChild(Object.assign(document.createElement("ul"), { className: "legend" }));
  charts.push(chart);
  setTimeout(() => draw(chart)); // one at a time, so that the page answers meanwhile
  return chart;
}

const pick = (group) => (several ? [...namesOf(group), ALL] : [ALL, ...namesOf(group)]);
const joints = namesOf("torque"), load = (joint) => Math.max(...runs.map((run) => share(run, joint)));
const overview = add("Peak torque", "As a share of each joint's limit. Click a bar to see that joint below.", "", "torque", shares);
const torque = add("Torque", "Against its limit and, dotted, the recorded command. Red lines across are faults.", "N m", "torque", torques, joints);
if (torque?.select) {
  torque.select.value = joints.reduce((most, joint) => (load(joint) > load(most) ? joint : most));
  overview.clicked = (k) => { torque.select.value = joints[k]; draw(torque); };
}
add("Difference from the recorded torques", "At the joint where it is largest.", "N m", "difference", curves("difference"), ["largest"]);
add("Task errors", "The distance from each reference; for a posture, that of the worst joint.", "", "error", curves("error"), pick("error"));
add("Contact forces", "The normal force that the QP chose and, dotted, the measured one.", "N", "force", curves("force", "measured_force", "measured"), pick("force"));
add("Cone margins", "1 is a force along the normal. At 0 the contact is about to slip or tip.", "", "margin", curves("margin"), pick("margin"));
add("Contacts", "Closed, as the pipeline took them. Dark marks are switches within one span.", "", "closed", timeline("closed", true));
add("Binding constraints", "Only those that ever bind.", "", "binding", timeline("binding"));
add("State", "Of the safety state machine, while it sends commands.", "", "state", timeline("state"));
add("Base", "As measured or estimated.", "", "base", curves("base"), pick("base"));
add("Solve time", "From the assembled inputs to the command, on the computer that wrote this page.", "µs", "time", curves("time"), ["cycle"]);
add("Solver", "Status 0 is solved. Conditioning nears 0 in a singular stance.", "", "solver", curves("solver"), pick("solver"));
boxes.forEach((box, k) => {
  box.style.accentColor = runs[k].colour;
  box.onchange = () => charts.forEach(draw);
});
