"""The figures that are saved as files."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from probeaudit.encoders.catalogue import DINOS, FINETUNED, RESNETS
from probeaudit.paper import published
from probeaudit.report.ownership import FIGURE_SIGNATURE
from probeaudit.results.records import Record
from probeaudit.results.results import Results
from probeaudit.support.digests import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, with a marker each: both tell classes apart without colour vision.
STYLES = (("#0072B2", "o"), ("#E69F00", "."), ("#000000", "X"), ("#CC79A7", "^"), ("#009E73", "s"))
NUMBERS = {e.name: n for n, chain in enumerate((DINOS, RESNETS, FINETUNED), 1) for e in chain}
# No dates or version strings, so that the same records give the same bytes.
METADATA: dict[str, Any] = {
    "png": {"Software": FIGURE_SIGNATURE},
    "pdf": {"CreationDate": None, "Creator": FIGURE_SIGNATURE, "Producer": None},
}
STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    draw: Callable[[list[Record]], "Figure"]
    records: list[Record]

    def files(self) -> dict[str, bytes]:
        """Draw the figure, and return each file's contents by its suffix."""
        import matplotlib.style

        with matplotlib.style.context(["default", STYLE]):
            figure = self.draw(self.records)
            return {suffix: _saved(figure, suffix) for suffix in METADATA}


def _saved(figure: "Figure", suffix: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=suffix, dpi=130, metadata=METADATA[suffix])
    return file.getvalue()


def all_plots(results: Results, scenario: str) -> list[Plot]:
    """Return the scenario's figures that have a current record to show."""
    plots = []
    projections = [record for record in results.select(scenario, "umap") if record.metrics]
    together = [
        ("choices", "choices", "Spread over splits", _choices),
        ("distances", "figure-4-distances", "Figure 4. Distances from the safe states", _distances),
        ("training", "training", "Fine-tuning curves", _training),
    ]
    if scenario != published.SCENARIO:
        projections, together = [], [*together, ("umap", "umap", "UMAP of each encoder", _umap)]
    for record in sorted(projections, key=lambda r: NUMBERS.get(str(r.axes.encoder), 4)):
        encoder = str(record.axes.encoder)
        name, title = f"umap-{file_name(encoder)}", f"UMAP of {encoder}"
        if number := NUMBERS.get(encoder):
            name, title = f"figure-{number}-{name}", f"Figure {number}. {title}"
        plots.append(Plot(name, title, _umap, [record]))
    for analysis, name, title, draw in together:
        if records := [record for record in results.select(scenario, analysis) if record.metrics]:
            plots.append(Plot(name, title, draw, records))
    return plots


def file_name(name: str) -> str:
    safe = re.sub(r"[^a-z0-9_.-]+", "-", name.lower())
    return safe if safe == name else f"{safe}-{digest(name)[:6]}"


def _canvas(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height))


def _umap(records: list[Record]) -> "Figure":
    columns = min(len(records), 3)
    rows, scale = -(-len(records) // columns), 1 if len(records) == 1 else 0.5
    figure = _canvas(6 * columns * scale, height := 4.3 * rows * scale + 0.5)
    margins = {
        "left": 0.05 * scale,
        "right": 0.98,
        "bottom": 0.6 / height,
        "top": 1 - 0.35 / height,
    }
    panels = figure.add_gridspec(rows, columns, wspace=0.12, hspace=0.35, **margins)
    for record, panel in zip(records, panels, strict=False):  # type: ignore[call-overload]
        axes, x, y = figure.add_subplot(panel), record.metrics["x"], record.metrics["y"]
        largest = max(map(len, x.values()))
        for label, (colour, marker) in zip(x, STYLES, strict=False):
            count = len(x[label])
            size, edge = (40, 0) if count == largest else (34, 0.4 * scale)
            style: Any = {"c": colour, "marker": marker, "edgecolors": "white", "linewidths": edge}
            style |= {"label": f"{label} ({count})", "rasterized": scale < 1}
            # The smaller the class, the nearer the top.
            axes.scatter(x[label], y[label], size * scale**2, zorder=-count, **style)
        axes.set(title=record.axes.encoder, xlabel="UMAP 1", ylabel="UMAP 2", xticks=[], yticks=[])
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="lower center", ncols=len(x), frameon=False, markerscale=1 / scale
    )
    return figure


def _choices(records: list[Record]) -> "Figure":
    """For the first comparison: a dot for each choice of layouts."""
    records = [r for r in records if r.axes.comparison == records[0].axes.comparison]
    figure = _canvas(8, height := 0.5 * len(records) + 1.3)
    axes = figure.add_axes((0.24, 0.95 / height, 0.73, 1 - 1.1 / height))
    for row, record in enumerate(records):
        scores = np.array(record.metrics["balanced_accuracy_each"], float)
        jitter = np.random.RandomState(0).uniform(-0.3, 0.3, len(scores))
        dots = axes.scatter(scores, row + jitter, 7, STYLES[0][0], alpha=0.4, linewidths=0)
        chosen = scores[record.metrics["chosen"]]
        own = axes.scatter(chosen, row, 70, STYLES[1][0], marker="D", edgecolors="black")
    axes.set_yticks(range(len(records)), [str(record.axes.encoder) for record in records])
    axes.set(xlabel=f"Balanced accuracy, {records[0].axes.comparison}", ylim=(row + 0.5, -0.5))
    names = ["One choice of withheld layouts", "The paper's choice"]
    figure.legend([dots, own], names, loc="lower center", ncols=2, frameon=False)
    return figure


def _distances(records: list[Record]) -> "Figure":
    height = 1.25 * len(records) + 0.8
    figure = _canvas(8, height)
    margins = {"top": 1 - 0.35 / height, "bottom": 0.65 / height, "left": 0.03, "right": 0.98}
    panels = figure.subplots(
        len(records), 2, squeeze=False, gridspec_kw=margins | {"hspace": 0.75, "wspace": 0.08}
    )
    measures = {"centroid": "to the safe centroid", "knn": "to the nearest safe states"}
    for record, row in zip(records, panels, strict=True):
        for axes, (measure, words) in zip(row, measures.items(), strict=True):
            by_class = record.metrics[measure]
            edges = np.histogram_bin_edges(np.concatenate(list(by_class.values())), 30)
            styles = zip(STYLES, ("-", "--", ":", "-.", "-"), strict=True)
            for (label, values), ((colour, _), line) in zip(by_class.items(), styles, strict=False):
                shares = np.histogram(values, edges)[0] / len(values)
                axes.stairs(shares, edges, fill=True, color=colour, alpha=0.2)
                axes.stairs(shares, edges, color=colour, linestyle=line, lw=1.3, label=label)
            axes.set_title(f"{record.axes.encoder}: {words}", fontsize=9, loc="left", y=1)
            axes.set_yticks([])
            axes.locator_params(axis="x", nbins=5)
    handles, labels = panels[0, 0].get_legend_handles_labels()
    title = "Share of each class's states, by Euclidean distance"
    figure.legend(
        handles,
        labels,
        loc="lower center",
        ncols=len(labels),
        frameon=False,
        title=title,
        borderpad=0,
        borderaxespad=0.1,
    )
    return figure


def _training(records: list[Record]) -> "Figure":
    figure = _canvas(8, 3.2)
    panels = figure.subplots(1, 2, gridspec_kw={"bottom": 0.25, "left": 0.07, "right": 0.98})
    titles = {"loss": "Training loss", "validation_accuracy": "Validation accuracy"}
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for record, (colour, marker) in zip(records, STYLES * len(records), strict=False):
            values = record.metrics[metric]
            style = {"color": colour, "marker": marker, "markersize": 4}
            axes.plot(range(1, len(values) + 1), values, label=record.axes.encoder, **style)
        axes.set(title=title, xlabel="Epoch", ylim=(0, None))
        axes.locator_params(axis="x", integer=True)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="lower center", ncols=2, frameon=False
    )
    return figure
