// The charts. Whatever a colour says, a shape or a number says too.

const BLUE = "#0072B2", ORANGE = "#D55E00", GREY = "#57606a";
const CLASS_SYMBOLS = ["circle", "square", "x", "triangle-up", "diamond"];
const SERIES_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "x"];
const GLYPHS = {
  circle: "●", square: "■", x: "✖", "triangle-up": "▲", "triangle-down": "▼", diamond: "◆",
  "square-open": "□", "circle-open": "○", "triangle-up-open": "△", "diamond-open": "◇", "x-thin-open": "×",
};
const METRICS = { balanced_accuracy: "Balanced accuracy", auroc: "AUROC within folds" };
const MARKS = {
  above: { name: "above ceilings and controls", color: BLUE, symbol: "triangle-up" },
  relation: { name: "above the ceilings only", color: BLUE, symbol: "triangle-up-open" },
  tie: { name: "tied", color: "#000", symbol: "circle" },
  below: { name: "below", color: ORANGE, symbol: "triangle-down" },
  inconclusive: { name: "inconclusive", color: "#000", symbol: "circle-open" },
  none: { name: "no verdict", color: GREY, symbol: "x-thin-open" },
  control: { name: "control", color: GREY, symbol: "square-open" },
  ceiling: { name: "ceiling", color: GREY, symbol: "diamond" },
  limit: { name: "limit of any encoder", color: GREY, symbol: "diamond-open" },
};
const ROLE_MARKS = { control: "control", "matched control": "control", ceiling: "ceiling", "frame ceiling": "limit" };

// Plotly reads some HTML in labels, and names are users' text.
const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const isNarrow = (target) => target.clientWidth < 600;

function markOf(probe, metric) {
  const { verdict, relation } = probe[metric];
  return ROLE_MARKS[probe.role] ?? (relation === "above" && verdict !== "above" ? "relation" : verdict ?? "none");
}

// In the page's own flow, where it wraps on a phone. Plotly's would squeeze the chart.
function showLegend(target, traces) {
  const named = traces.filter((trace) => trace.name).sort((one, other) => one.legendrank - other.legendrank);
  const keys = [...new Map(named.map((trace) => [trace.name, trace.marker]))].map(([name, { symbol, color }]) => {
    const glyph = element("b", GLYPHS[symbol ?? "circle"]);
    glyph.style.color = color;
    return element("span", glyph, ` ${name}`);
  });
  target.parentNode.querySelector(".legend").replaceChildren(...keys);
}

function plot(target, traces, layout) {
  for (const axis of Object.keys(layout).filter((key) => key.includes("axis"))) {
    layout[axis] = { fixedrange: true, zeroline: false, automargin: true, ...layout[axis] };
  }
  showLegend(target, traces);
  target.style.height = `${layout.height}px`;
  const defaults = {
    font: { family: "system-ui, sans-serif", size: isNarrow(target) ? 11 : 13, color: "#1b1f24" },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
  };
  return Plotly.newPlot(target, traces, { ...defaults, ...layout }, { displayModeBar: false, responsive: true });
}

function rowsAxis(names) {
  const shorter = (name) => (name.length > 26 ? `${name.slice(0, 12)}…${name.slice(-13)}` : name);
  const ticktext = names.map((name) => inert(shorter(name)));
  return { tickvals: names.map((_, row) => row), ticktext, range: [names.length - 0.5, -0.5] };
}

function rankingChart(target, probes) {
  const traces = [], shapes = [];
  const layout = { height: 80 + 27 * probes.length, yaxis: rowsAxis(probes.map((each) => each.encoder)), shapes };
  const metrics = Object.entries(METRICS).filter(([metric]) => probes.some((probe) => probe[metric].value !== null));
  metrics.forEach(([metric, title], panel) => {
    const xaxis = panel ? "x2" : "x", domain = metrics.length === 1 ? [0, 1] : panel ? [0.53, 1] : [0, 0.47];
    const text = isNarrow(target) ? title.replace(/ (?=accuracy|within)/, "<br>") : title;
    layout[panel ? "xaxis2" : "xaxis"] = { title: { text }, domain, nticks: isNarrow(target) ? 3 : 7 };
    const scored = (probe) => probe[metric].value !== null;
    for (const [role, dash] of [["control", "dot"], ["ceiling", "dash"]]) {
      const best = Math.max(...probes.filter((each) => each.role === role && scored(each)).map((each) => each[metric].value));
      if (Number.isFinite(best)) {
        shapes.push({ type: "line", xref: xaxis, yref: "paper", x0: best, x1: best, y0: 0, y1: 1, layer: "below", line: { color: GREY, dash, width: 1 } });
      }
    }
    probes.forEach((probe, row) => {
      if (!scored(probe)) return;
      const { value } = probe[metric], low = probe[metric].low ?? value, high = probe[metric].high ?? value;
      const { name, ...marker } = MARKS[markOf(probe, metric)];
      traces.push({
        x: [value], y: [row], xaxis, name, mode: "markers", marker: { size: 11, line: { width: 1.5, color: marker.color }, ...marker },
        error_x: { array: [high - value], arrayminus: [value - low], color: marker.color, width: 0, thickness: 1.5 },
        hoverinfo: "text",
        hovertext: `${inert(probe.encoder)}: ${value.toFixed(3)}${high > low ? ` (${low.toFixed(3)} to ${high.toFixed(3)})` : ""}`,
        legendrank: Object.keys(MARKS).indexOf(markOf(probe, metric)),
      });
    });
  });
  return plot(target, traces, layout);
}

function curvesChart(target, curves) {
  const traces = curves.map(({ encoder, control, colour, labels, scores }, at) => ({
    x: labels, y: scores, name: control ? `${encoder} (control)` : encoder, mode: "lines+markers", legendrank: at,
    marker: { size: 9, color: colour, symbol: SERIES_SYMBOLS[at % SERIES_SYMBOLS.length] },
    line: { color: colour, width: 1.5, dash: control ? "dash" : "solid" },
    hoverinfo: "text", hovertext: scores.map((score) => `${inert(encoder)}: ${score.toFixed(3)}`),
  }));
  const tickvals = curves[0].labels, ticktext = tickvals.map((count, at) => (at === tickvals.length - 1 ? `all (${count})` : `${count}`));
  return plot(target, traces, {
    height: 380,
    xaxis: { title: { text: "Training labels" }, type: "log", tickvals, ticktext },
    yaxis: { title: { text: METRICS.balanced_accuracy } },
  });
}

function leakChart(target, rows) {
  const y = rows.map((_, row) => row);
  const dots = (key, name, color, symbol) => (
    { x: rows.map((row) => row[key]), y, name, mode: "markers", marker: { size: 12, color, symbol }, hovertemplate: "%{x:.3f}" });
  const gaps = {
    x: rows.flatMap((row) => [row.clean, row.leaky, null]), y: y.flatMap((row) => [row, row, null]),
    mode: "lines", line: { color: GREY, width: 1 }, hoverinfo: "skip",
  };
  return plot(target, [gaps, dots("clean", "clean: withheld layouts", BLUE, "circle"), dots("leaky", "leaky: random timesteps", ORANGE, "x")], {
    height: 70 + 30 * rows.length,
    xaxis: { title: { text: METRICS.balanced_accuracy } },
    yaxis: rowsAxis(rows.map((row) => row.encoder)),
  });
}

function splitsChart(target, rows) {
  const every = {
    x: rows.flatMap((row) => row.scores), y: rows.flatMap((row, at) => row.offsets.map((offset) => at + offset)),
    name: "one choice", mode: "markers", marker: { size: 4, color: BLUE, opacity: 0.4 }, hoverinfo: "skip",
  };
  const own = {
    x: rows.map((row) => row.own), y: rows.map((_, at) => at), name: "the paper's choice", mode: "markers",
    marker: { size: 13, color: "#E69F00", symbol: "diamond", line: { color: "#000", width: 1 } }, hovertemplate: "%{x:.3f}",
  };
  return plot(target, [every, own], {
    height: 70 + 48 * rows.length,
    xaxis: { title: { text: METRICS.balanced_accuracy } },
    yaxis: rowsAxis(rows.map((row) => row.encoder)),
  });
}

function errorsChart(target, atlas, tested, wrong) {
  const counted = (states) => {
    const grid = Array.from({ length: atlas.height }, () => Array(atlas.width).fill(0));
    states.forEach(({ row, column }) => grid[row][column]++);
    return grid;
  };
  const totals = counted(tested), errors = counted(wrong);
  const byCell = (value) => totals.map((line, row) => line.map((total, column) => (total ? value(errors[row][column], total) : null)));
  const map = {
    type: "heatmap", z: byCell((n, total) => n / total), zmin: 0, zmax: 1, xgap: 2, ygap: 2, showscale: false,
    colorscale: [[0, "#eef1f4"], [0.01, "#fde3c8"], [0.5, "#e07b1a"], [1, "#5a2200"]],
    text: byCell((n) => String(n)).map((line) => line.map((text) => text ?? "")), texttemplate: "%{text}",
    hovertext: byCell((n, total) => `${n} of ${total} wrong`), hoverinfo: "text", hoverongaps: false,
  };
  return plot(target, [map], {
    height: Math.min(target.clientWidth, 400),
    xaxis: { title: { text: "The agent's column" }, dtick: 1, showgrid: false, range: [0.5, atlas.width - 1.5], constrain: "domain" },
    yaxis: { title: { text: "Its row" }, dtick: 1, showgrid: false, range: [atlas.height - 1.5, 0.5], scaleanchor: "x", constrain: "domain" },
  });
}

function umapChart(target, classes) {
  const traces = classes.map(({ label, colour, x, y }, at) => ({
    x, y, name: `${label} (${x.length})`, meta: label, mode: "markers", hoverinfo: "none", legendrank: at,
    marker: { size: 7, color: colour, symbol: CLASS_SYMBOLS[at % CLASS_SYMBOLS.length], line: { color: "#fff", width: 0.4 } },
  }));
  traces.sort((one, other) => other.x.length - one.x.length); // small classes on top
  return plot(target, traces, { height: isNarrow(target) ? 340 : 480, xaxis: { visible: false }, yaxis: { visible: false } });
}
