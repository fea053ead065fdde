"""Writes the overview, and each recording's page with its pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment
from numpy.typing import NDArray

from cder.reporting.pages import charts
from cder.reporting.pages.overview import overview
from cder.reporting.pages.results import Drawn, Results
from cder.reporting.rows import Row, Rows

_PICTURE = ".jpg"


def write_report(
    results: Results, drawn: Callable[[str, Row], Drawn], engine: Environment, front: Path
) -> None:
    """Write the overview `front`, and all else into the folder of the same stem.

    `drawn` takes `recording` or `sample` and its row, and gives nothing if nothing was drawn.
    """
    folder = front.with_suffix("")
    (folder / "pictures").mkdir(parents=True)
    recordings = results.recordings
    for place, row in enumerate(recordings):
        page = _recording(results, row, drawn, folder) | {"results": results}
        page["before"] = recordings[place - 1] if place else None
        page["after"] = recordings[place + 1] if place + 1 < len(recordings) else None
        text = engine.get_template("recording.html").render(page)
        (folder / results.page(row["recording"])).write_text(text, encoding="utf-8")
    text = engine.get_template("overview.html").render(overview(results), results=results)
    front.write_text(text, encoding="utf-8")


def _recording(
    results: Results, recording: Row, drawn: Callable[[str, Row], Drawn], folder: Path
) -> dict[str, Any]:
    def take(kind: str, row: Row) -> tuple[dict[str, NDArray], Row]:
        arrays, facts = drawn(kind, row)
        pictures = {}
        for name in (name for name in arrays if name.endswith(_PICTURE)):
            address = f"pictures/{kind}.{results.file_names[kind, row[kind]]}.{name}"
            (folder / address).write_bytes(arrays[name].tobytes())
            pictures[name.removesuffix(_PICTURE)] = address
        return arrays, facts | {"pictures": pictures}

    name, samples = recording["recording"], []
    for row in results.samples_of[name]:
        arrays, facts = take("sample", row)
        motion = charts.motion(arrays["curves"], facts["marks_s"]) if arrays else None
        samples.append({"row": row, "motion": motion} | facts)
    evidence, facts = take("recording", recording)
    alignment = results.alignment_of.get(name)
    plots = _evidence(evidence, facts, alignment, samples) if alignment and evidence else {}
    page = {"recording": recording, "alignment": alignment, "samples": samples, "facts": facts}
    return page | {"plots": plots, "estimators": charts.ESTIMATORS}


def _evidence(
    evidence: dict[str, NDArray], facts: Row, alignment: Row, samples: Rows
) -> dict[str, Any]:
    length_s = facts["length_s"]
    curves = evidence["activity_video"], evidence["activity_events"]
    plots: dict[str, Any] = {"activity": charts.activity(*curves, alignment)}
    if "estimates" in evidence:
        plots["estimates"] = charts.estimates(evidence["estimates"], length_s, alignment)
    if "ticks" in evidence:
        plots["ticks"] = charts.ticks(evidence["ticks"], facts["interval_s"])
    if alignment["offset_s"] is not None:
        timed = [sample for sample in samples if sample["motion"]]
        spans_s = {
            kept: [s["marks_s"][::2] for s in timed if (s["row"]["tier"] == 3) == kept]
            for kept in (True, False)
        }
        plots["coverage"] = charts.coverage(length_s, evidence["gaps_s"], alignment, spans_s)
    return plots
