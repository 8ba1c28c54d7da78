"""The README's chart."""

import statistics

import matplotlib
from matplotlib.figure import Figure


def draw(leads, instruction_sets, path):
    """`leads` has, for each kind of work and each of its rows, a lead with each instruction set."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log"})
    for k, name in enumerate(instruction_sets):
        places = [place + 0.4 * k for place in range(len(leads))]
        columns = [[row[k] for row in rows.values()] for rows in leads.values()]
        means = list(map(statistics.geometric_mean, columns))
        axes.barh(places, [mean - 1 for mean in means], 0.36, 1, label=name, color=f"C{k}", alpha=0.55)
        for place, column, mean in zip(places, columns, means, strict=True):
            axes.plot(column, [place] * len(column), ".", color="0.25", markersize=3)
            axes.text(1.01, place, f"{mean:.1f}x", transform=axes.get_yaxis_transform(), va="center", color=f"C{k}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks([place + 0.2 * (len(instruction_sets) - 1) for place in range(len(leads))], leads)
    axes.invert_yaxis()
    ticks = [0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    axes.set_title("Lead over the fastest other library. A bar is a mean, and a dot is one workload.")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure.savefig(path, metadata={"Date": None})
