"""What the template of the overview is given."""

from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np

from cder.reporting.methods import describe_methods
from cder.reporting.pages.attention import concerns
from cder.reporting.pages.charts import histogram
from cder.reporting.pages.plot import Plot
from cder.reporting.pages.results import Results
from cder.reporting.rows import Row, Rows, distinct, grouped
from cder.study.aus import au_numbers

# Each measure's name, its factor to that unit, and its median over CDER-SME's 210 aligned pairs.
_MEASURES = {
    "c_star": ("c*", 1, 0.6222),
    "lag_s": ("|Δt*| (ms)", 1e3, 83.1),
    "pdr": ("PDR", 1, 0.1471),
}


def overview(results: Results) -> dict[str, Any]:
    included = results.included
    aus = Counter(number for row in included for number in au_numbers(row["aus"]))
    return {
        "concerns": concerns(results),
        "reached": [sum(row["tier"] >= tier for row in results.samples) for tier in range(4)],
        "measures": list(_measures([row for row in included if row["tier"] == 3])),
        "emotions": Counter(row["emotion"] or "no label" for row in included).most_common(),
        "kinds": Counter(row["kind"] for row in included),
        "aus": [(f"AU{number}", count) for number, count in aus.most_common()],
        "durations": _durations(included, results.config.labels.micro_total_s),
        "matrices": list(_matrices(results.confusion)),
        "methods": describe_methods(
            results.config, results.samples, results.alignments, results.scores
        ),
    }


def _measures(kept: Rows) -> Iterator[Row]:
    for column, (name, factor, published) in _MEASURES.items():
        values = [row[column] * factor for row in kept if row[column] is not None]
        values = [abs(value) for value in values] if column == "lag_s" else values
        if values:
            highest = max(2.4 * published, *values) if column == "lag_s" else 1
            plot = histogram(values, (min(0, *values), highest), name)
            digits, ours = 0 if column == "lag_s" else 2, median(values)
            plot.rule("fit", ours, f"Median {ours:.{digits}f}")
            plot.rule("paper", published, f"CDER-SME {published:.{digits}f}")
            yield {"column": column, "plot": plot}


def _durations(samples: Rows, micro_s: float) -> Plot | None:
    if not (durations_s := [row["duration_s"] for row in samples if row["duration_s"] is not None]):
        return None
    longest_s = 1.1 * float(np.percentile(durations_s, 98, method="higher"))
    plot = histogram(durations_s, (0, max(longest_s, 0.6)), "Onset to offset (s)")
    if 0 < micro_s < plot.x[1]:
        plot.rule("paper", micro_s, f"Limit of a micro-expression, {micro_s:g} s")
    return plot


def _matrices(confusion: Rows) -> Iterator[Row]:
    """Each model's confusion matrix, summed over its seeds."""
    overall = (row for row in confusion if row["subset"] == "all")
    for rows in grouped(overall, "experiment", "model").values():
        cells = {
            pair: sum(r["n"] for r in some)
            for pair, some in grouped(rows, "label", "predicted").items()
        }
        classes = sorted(distinct(rows, "label"))
        counts = [[cells.get((true, answer), 0) for answer in classes] for true in classes]
        yield rows[0] | {"classes": classes, "counts": counts, "seeds": len(distinct(rows, "seed"))}
