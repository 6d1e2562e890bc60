"""Draws each model's speed on xgr against its fastest peer."""

from pathlib import Path

from bench import report
from bench.models import MODELS


def draw(run: report.Run, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    leads = {model: lead for model in MODELS if (lead := report.lead_over_peers(run, model))}
    figure = Figure(figsize=(8, 1 + 0.27 * len(leads)), layout="constrained")
    axes = figure.subplots()
    ratios = [ratio for ratio, _ in leads.values()]
    colours = ["#2a7ab0" if ratio >= 1 else "#c0583c" for ratio in ratios]
    bars = axes.barh([MODELS[model].title for model in leads], ratios, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}x {peer}" for ratio, peer in leads.values()], padding=4, fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlim(0, 1.35 * max(ratios, default=1))
    axes.set_xlabel(f"xgr's speed over the fastest peer's, on {' and '.join(map(str, run.threads))} threads")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "xgr"}):
        figure.savefig(path, metadata={"Date": None})
