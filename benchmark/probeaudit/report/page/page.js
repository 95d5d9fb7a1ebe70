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

/** Says what the verdicts of one test are, the two questions apart. */
function verdictSentences(probes) {
  const encoders = probes.filter((probe) => probe.role === "encoder");
  const names = (chosen) => listed(chosen.map((probe) => probe.encoder));
  const judged = encoders.filter((probe) => probe.balanced_accuracy.verdict), sentences = [];
  if (judged.length) {
    const primary = judged[0].primary_metric, metric = primary ?? "balanced_accuracy";
    const above = (question) => names(judged.filter((probe) => probe[metric][question] === "above")) || "no encoder";
    if (judged.every((probe) => probe[metric].verdict === "inconclusive")) {
      sentences.push(["Inconclusive", `${judged[0].resampled} are too few for a verdict.`]);
    } else {
      sentences.push(["Sees the relation (above the ceilings)", `${above("relation")}.`]);
      sentences.push(["Training helped too (above every untrained control)", `${above("verdict")}.`]);
    }
    sentences.push(primary
      ? ["Primary test", `${METRICS[metric]} has Holm's correction over the encoders. The other panel is exploratory.`]
      : ["Exploratory", `these verdicts, on ${METRICS[metric].toLowerCase()}, are not corrected for their number.`]);
    if (judged.some((probe) => probe.uninformative)) sentences.push(["Uninformative", "a control or a ceiling nearly solves this test, which leaves little room above it."]);
  }
  const unjudged = encoders.filter((probe) => probe.no_verdict);
  for (const reason of distinct(unjudged.map((probe) => probe.no_verdict))) {
    sentences.push([`No verdict for ${names(unjudged.filter((probe) => probe.no_verdict === reason))}`, `${reason}.`]);
  }
  for (const [state, heading] of [["audited", "Training data audited"], ["undeclared", "Training data undeclared"]]) {
    const own = encoders.filter((probe) => probe.training_data === state);
    if (own.length) sentences.push([heading, own.length === encoders.length && own.length > 2 ? "every encoder." : `${names(own)}.`]);
  }
  return sentences;
}

function showRanking(name, probes) {
  const lines = verdictSentences(probes).map(([heading, text]) => element("li", element("b", `${heading}: `), text));
  byId(`${name}-words`).replaceChildren(...lines);
  const resampled = probes.find((probe) => probe.resampled)?.resampled;
  const intervals = resampled ? `Bars are 95% intervals over ${resampled}. ` : "";
  const ceiling = probes.some((probe) => probe.role === "ceiling") ? ", and the dashed one the highest ceiling" : "";
  byId(`${name}-key`).textContent = `${intervals}The dotted line is the best control${ceiling}. Verdicts are paired, so a bar may cross a line.`;
  rankingChart(byId(`${name}-chart`), probes);
}

function showCurves(byScenario, first) {
  const draw = () => {
    const curves = byScenario[offer("curves-scenario", Object.keys(byScenario))];
    byId("curves-words").textContent = `${curves[0].comparison} on ${curves[0].testSet}. Each point is the mean over seeded draws of that many training labels.`;
    curvesChart(byId("curves-chart"), curves);
  };
  offer("curves-scenario", [first]);
  byId("curves-scenario").onchange = draw;
  draw();
}

function showVersus(probe) {
  const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(3);
  const tooFew = probe.balanced_accuracy.verdict === "inconclusive";
  const cell = ([lead, low, high]) => element("td",
    `${tooFew ? "inconclusive" : low > 0 ? "above" : high < 0 ? "below" : "tie"}: ${signed(lead)} `, element("small", `(${signed(low)} to ${signed(high)})`));
  const rows = Object.entries(probe.versus ?? {}).map(([other, leads]) =>
    element("tr", element("td", other), ...Object.keys(METRICS).map((metric) => cell(leads[metric]))));
  const head = element("tr", ...["Against", ...Object.values(METRICS)].map((text) => element("th", text)));
  const table = Object.assign(element("div", element("table", head, ...rows)), { className: "scroll" });
  byId("versus").replaceChildren(...(rows.length ? [element("h3", `${probe.encoder} against each of the others (exploratory)`), table] : []));
}

async function showErrors(probe, key, atlas) {
  const chart = byId("errors-chart"), gallery = byId("errors-frames");
  chart.parentNode.hidden = !probe.wrong;
  if (!probe.wrong) {
    byId("errors-words").textContent = probe.hasRanks
      ? "These results hold no frames to show." : "These results hold no answers for single states. Run the probes again.";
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
  const encoder = offer("encoder", probes.filter((probe) => !probe.role.endsWith("ceiling")).map((probe) => probe.encoder));
  const probe = probes.find((each) => each.encoder === encoder);
  const sameTest = (each) => each.comparison === probe.comparison && each.testSet === probe.testSet;
  showRanking("explore", probes);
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
    showRanking("answer", probes.filter(first));
  }
  if (Object.keys(data.curves).length) showCurves(data.curves, data.leading);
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
