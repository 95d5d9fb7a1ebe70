// Fills the page's sections, and redraws them as the reader chooses.

const SAMPLES_A_CLASS = 2, GALLERY_LIMIT = 120;
const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
const listed = (names) => new Intl.ListFormat("en-GB").format(names);

/** Gives a menu these options, keeps its choice if that is among them, and returns the choice. */
function offer(id, values, label = (value) => value) {
  const menu = byId(id), before = menu.value;
  menu.replaceChildren(...distinct(values).map((value) => new Option(label(value), value)));
  if (values.includes(before)) menu.value = before;
  return menu.value;
}

function byComparison(name, rows, chart) {
  if (!rows.length) return;
  const draw = () => {
    const comparison = offer(`${name}-comparison`, rows.map((row) => row.comparison));
    chart(byId(`${name}-chart`), rows.filter((row) => row.comparison === comparison));
  };
  byId(`${name}-comparison`).onchange = draw;
  draw();
}

function showRanking(name, probes, controls) {
  const sentences = [];
  if (probes.some((probe) => probe.uninformative)) {
    sentences.push("Uninformative: a control nearly solves this comparison.");
  }
  const judged = probes.filter((probe) => !["none", "control"].includes(verdictOf(probe, "auroc")));
  const above = (metric) => judged.filter((probe) => verdictOf(probe, metric) === "above").map((probe) => probe.encoder);
  const [accuracy, auroc] = Object.keys(METRICS).map((metric) => listed(above(metric)) || "no encoder");
  if (judged.length) {
    sentences.push(accuracy === auroc
      ? `Above the best control on both metrics: ${accuracy}.`
      : `Above the best control on balanced accuracy: ${accuracy}. On AUROC: ${auroc}.`);
  }
  if (probes[0].resampled) {
    sentences.push(`Bars are 95% intervals over ${probes[0].resampled}; the dotted line is the best control. Verdicts are paired, so a bar may cross it.`);
  }
  byId(`${name}-words`).textContent = sentences.join(" ");
  rankingChart(byId(`${name}-chart`), probes, controls);
}

function showVersus(probe) {
  const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(3);
  const cell = ([lead, low, high]) => element("td",
    `${low > 0 ? "above" : high < 0 ? "below" : "tie"}: ${signed(lead)} `, element("small", `(${signed(low)} to ${signed(high)})`));
  const rows = Object.entries(probe.versus ?? {}).map(([other, leads]) =>
    element("tr", element("td", other), ...Object.keys(METRICS).map((metric) => cell(leads[metric]))));
  const head = element("tr", ...["Against", ...Object.values(METRICS)].map((text) => element("th", text)));
  const table = Object.assign(element("div", element("table", head, ...rows)), { className: "scroll" });
  byId("versus").replaceChildren(...(rows.length ? [element("h3", `${probe.encoder} against each of the others`), table] : []));
}

async function showErrors(probe, key, atlas) {
  const chart = byId("errors-chart"), gallery = byId("errors-frames");
  chart.parentNode.hidden = !probe.wrong;
  if (!probe.wrong) {
    byId("errors-words").textContent = "These results hold no answers for single states. Run the probes again.";
    return gallery.replaceChildren();
  }
  const tested = key.states.map((at) => atlas.states[at]), wrong = probe.wrong.map((entry) => tested[entry]);
  const items = (states) => (key.paired ? states.filter((_, at) => at % 2) : states);
  const show = (states) => {
    const more = states.length > GALLERY_LIMIT ? [element("p", `and ${states.length - GALLERY_LIMIT} more: choose a cell`)] : [];
    gallery.replaceChildren(...states.slice(0, GALLERY_LIMIT).map((state) => atlas.figure(state, `really ${state.label}`)), ...more);
  };
  byId("errors-words").textContent = `${probe.encoder} gets ${items(wrong).length} of ${items(tested).length} `
    + (key.paired ? "pairs in the wrong order." : "states wrong.")
    + " Each cell counts its errors, and is darker where they are a larger share. Choose a cell to see only its frames.";
  show(wrong);
  await errorsChart(chart, atlas, items(tested), items(wrong));
  chart.on("plotly_click", ({ points: [{ x, y }] }) => show(wrong.filter(({ column, row }) => column === x && row === y)));
}

async function showUmap(map, atlas) {
  const chart = byId("umap-chart"), frame = byId("umap-frame");
  frame.replaceChildren();
  chart.parentNode.hidden = !map;
  byId("umap-words").textContent = !map ? "This encoder has no map here." : atlas ? "Point at a state to see its frame." : "";
  if (!map) return;
  await umapChart(chart, map.classes);
  if (!atlas) return;
  const show = (state) => frame.replaceChildren(atlas.figure(state, described(state)));
  const point = ({ points: [{ data, pointIndex }] }) => show(atlas.ofClass(data.meta)[pointIndex]);
  chart.on("plotly_hover", point);
  chart.on("plotly_click", point);
  show(atlas.states[0]);
}

function explore(data, atlases) {
  const name = offer("scenario", Object.keys(data.scenarios).filter((each) => data.scenarios[each].probes.length));
  const scenario = data.scenarios[name];
  let probes = scenario.probes;
  for (const axis of ["comparison", "testSet", "probe"]) {
    const chosen = offer(axis, probes.map((probe) => probe[axis]), axis === "probe" ? (key) => data.probeNames[key] : undefined);
    probes = probes.filter((probe) => probe[axis] === chosen);
  }
  const encoder = offer("encoder", probes.map((probe) => probe.encoder));
  const probe = probes.find((each) => each.encoder === encoder);
  const sameTest = (each) => each.comparison === probe.comparison && each.testSet === probe.testSet;
  // These controls fit no probe, so they stand beside every kind.
  const unfitted = scenario.probes.filter((each) => sameTest(each) && ["position", "majority"].includes(each.encoder));
  const ranked = distinct([...probes, ...unfitted]).sort((one, other) => other.balanced_accuracy[0] - one.balanced_accuracy[0]);
  showRanking("explore", ranked, data.controls);
  showVersus(probe);
  return Promise.all([
    showErrors(probe, scenario.tested.find(sameTest), atlases.get(name)),
    showUmap(new Map(Object.entries(scenario.umap)).get(encoder), atlases.get(name)),
  ]);
}

function showSamples(article, atlas) {
  const samples = atlas.classes.flatMap((label) => {
    const states = atlas.ofClass(label);
    const spaced = Array.from({ length: SAMPLES_A_CLASS }, (_, n) => states[Math.floor(states.length * (n + 0.6) / (SAMPLES_A_CLASS + 0.5))]);
    return distinct(spaced).filter(Boolean);
  });
  article.querySelector(".frames").append(...samples.map((state) => atlas.figure(state)));
}

async function start() {
  const data = await inflated(byId("data").textContent, "gzip").json(), atlases = new Map();
  if (data.leading) {
    const { probes } = data.scenarios[data.leading];
    const first = (probe) => ["probe", "comparison", "testSet"].every((axis) => probe[axis] === probes[0][axis]);
    showRanking("answer", probes.filter(first), data.controls);
  }
  byComparison("leak", data.leaky, leakChart);
  byComparison("splits", data.choices, splitsChart);
  const choose = (name) => {
    offer("scenario", [name]);
    return explore(data, atlases);
  };
  for (const article of document.querySelectorAll("article")) {
    const name = article.dataset.scenario, { frames } = data.scenarios[name];
    if (frames) showSamples(article, atlases.set(name, await Atlas.load(frames)).get(name));
    article.querySelector("a")?.addEventListener("click", () => choose(name));
  }
  if (data.leading) {
    byId("explore").querySelector(".choices").onchange = () => explore(data, atlases);
    await choose(data.leading);
  }
  document.body.dataset.ready = "";
}

start();
