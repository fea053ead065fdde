"""A methods paragraph, from the settings and from what was done with them. It names no file."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from statistics import median

from cder import __version__
from cder.errors import Reason
from cder.learning.registry import MODELS
from cder.learning.resampling import DRAWS
from cder.reporting import references as works
from cder.reporting.references import Reference
from cder.reporting.rows import Rows, distinct, grouped
from cder.reporting.wording import counted, listing
from cder.study.config import EXPERIMENT_SECTIONS, MAIN, Config

_LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "Numba": "numba",
    "OpenCV": "opencv-python-headless",
    "PyAV": "av",
}
_FOR_TRAINING = {"scikit-learn": "scikit-learn", "PyTorch": "torch"}
_MODEL_SETTINGS = {"epochs": "epochs", "batch": "batch size", "lr": "learning rate"}
_MODEL_SETTINGS |= {"width": "token width", "alpha": "α", "beta": "β"}


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: list[str]


def describe_methods(config: Config, samples: Rows, alignments: Rows, scores: Rows) -> Methods:
    """`samples` have their labels and tiers; `scores` are empty if training is not described."""
    writer = _Writer(config, [row for row in samples if row["reason"] != Reason.EXCLUDED])
    parts = (
        [*writer.data(), *writer.labels(), *writer.video()],
        writer.events(alignments),
        writer.training([row for row in scores if row["subset"] == "all"]),
        writer.software(trained=bool(scores)),
    )
    paragraphs = [text for part in parts if (text := " ".join(part))]
    return Methods(paragraphs, sorted(work.full for work in writer.cited))


class _Writer:
    """Each method yields sentences."""

    def __init__(self, config: Config, samples: Rows) -> None:
        self.config, self.samples = config, samples
        self.cited: set[Reference] = set()

    def cite(self, work: Reference) -> str:
        self.cited.add(work)
        return f"({work.short})"

    def data(self) -> Iterator[str]:
        recordings, subjects = (len(distinct(self.samples, c)) for c in ("recording", "subject"))
        if self.config.simulated:
            yield "All recordings were simulated."
        yield (
            f"We processed {counted(len(self.samples), 'expression')} in "
            f"{counted(recordings, 'recording')} of {counted(subjects, 'subject')} with cder "
            f"{__version__}, an independent implementation of the CDER-SME pipeline "
            f"{self.cite(works.CDER_SME)}."
        )

    def labels(self) -> Iterator[str]:
        settings, by_source = self.config.labels, grouped(self.samples, "emotion_from")
        if ruled := by_source.get("aus"):
            rules = "CDER-SME's Algorithm 1"
            if settings.scheme == "casme2":
                rules = f"the rules of CASME II {self.cite(works.CASME2)}"
            yield f"Emotions were derived from the action units by {rules} (n = {len(ruled):,})."
        if given := by_source.get("sheet"):
            yield f"Annotated emotions were taken as given (n = {len(given):,})."
        limits = {"offset": settings.micro_total_s, "apex": settings.micro_rise_s}
        if rule := " or ".join(f"{s:g} s from onset to {end}" for end, s in limits.items() if s):
            yield f"Unless annotated otherwise, a micro-expression took less than {rule}."
        if estimated := sum(bool(row["apex_estimated"]) for row in self.samples):
            yield f"Missing apexes were estimated from the motion (n = {estimated:,})."

    def video(self) -> Iterator[str]:
        flow, usable = self.config.flow, sum(row["tier"] > 0 for row in self.samples)
        yield (
            f"Faces were found with MediaPipe's 468-point mesh {self.cite(works.FACE_MESH)} and "
            f"cropped with the eyes level; the video of {counted(usable, 'expression')} was usable."
        )
        nose = " less that of the nose" if flow.subtract_nose else ""
        yield (
            f"Optical flow from onset to apex was computed by TV-L1 {self.cite(works.TVL1)} with "
            f"λ = {flow.data_weight:g} on {flow.crop_size} × {flow.crop_size} pixels; the "
            f"flow{nose}, and its strain, were resized to {flow.size} × {flow.size}."
        )

    def events(self, alignments: Rows) -> Iterator[str]:
        if not alignments:
            return
        sync, voxels = self.config.sync, self.config.voxels
        if sync.method == "paper":
            reader = "Tesseract" if sync.reader == "tesseract" else "the looks of its digits"
            yield (
                "The cameras were synchronised by the first tick of a clock that both filmed "
                f"(CDER-SME's Eq. 1 and 2), which was read in the video by {reader}."
            )
        else:
            yield (
                "The offset and drift between the cameras were fitted to the motion that both saw "
                "and to the ticks of a clock where one was in view; a recording was refused if its "
                f"offset was in doubt by more than {sync.max_uncertainty_frames:.2g} frames."
            )
        doubts_ms = [row["uncertainty_ms"] for row in alignments if row["status"] == "aligned"]
        doubt = f", with a median uncertainty of ±{median(doubts_ms):.1f} ms" if doubts_ms else ""
        yield f"This aligned {len(doubts_ms):,} of {counted(len(alignments), 'recording')}{doubt}."
        ways = {
            "registration": "registering the motion of the two views",
            "landmarks": "landmarks on an image reconstructed from the events",
        }
        if used := [ways[way] for way in distinct(self.samples, "crop_from")]:
            yield f"The face was placed in the event view by {' or by '.join(used)}."
        yield from self._quality()
        yield (
            f"Events were binned into {voxels.bins} × {voxels.size} × {voxels.size} voxel grids "
            "over three windows that end at the apex."
        )

    def _quality(self) -> Iterator[str]:
        qc = self.config.qc
        marks = {"c* ≥ {:g}": qc.min_correlation, "|Δt*| ≤ {:g} s": qc.max_lag_s}
        marks["PDR ≤ {:g}"] = qc.max_pdr
        demands = ["aligned", "whole in both views", "covered by events"]
        passing = [text.format(mark) for text, mark in marks.items() if mark is not None]
        kept, pool = (sum(row["tier"] >= tier for row in self.samples) for tier in (3, 2))
        yield (
            f"Of {counted(pool, 'expression')} with an event file, {kept:,} reached tier 3, being "
            f"{listing(demands)}{f', with {listing(passing)}' if passing else ''}."
        )

    def training(self, scores: Rows) -> Iterator[str]:
        variants = self.config.variants()
        for experiment, rows in grouped(scores, "experiment").items():
            if experiment != MAIN:
                yield f"The experiment {experiment} changed {self._changes(variants[experiment])}."
            yield from self._experiment(variants[experiment], rows)
        if scores:
            yield (
                "Accuracy, unweighted F1 and unweighted average recall were computed on the "
                f"pooled predictions, with 95 % intervals from {DRAWS:,} resamplings of subjects."
            )

    def _changes(self, variant: Config) -> str:
        ours, main = (c.model_dump(include={*EXPERIMENT_SECTIONS}) for c in (variant, self.config))
        changes = [
            f"{section}.{key}" + ("" if key == "model_face" else f" to {value}")
            for section in EXPERIMENT_SECTIONS
            for key, value in ours[section].items()
            if value != main[section][key]
        ]
        return listing(changes or ["nothing"])

    def _experiment(self, config: Config, scores: Rows) -> Iterator[str]:
        train, names = config.train, distinct(scores, "model")
        models = [
            f"{name} {self.cite(works.OF_MODELS[name])}" if name in works.OF_MODELS else name
            for name in names
        ]
        sizes = " or ".join(f"{n:,}" for n in sorted(distinct(scores, "n")))
        classes = f" in the classes {listing(train.classes)}" if train.classes else ""
        classes += "" if train.label == "emotion" else f", labelled by the column {train.label},"
        held_out = "subject" if train.protocol == "loso" else "sample"
        yield (
            f"We evaluated {listing(models)} on {sizes} expressions{classes} by "
            f"leave-one-{held_out}-out cross-validation, with {counted(len(train.seeds), 'seed')}."
        )
        if merged := [f"{old} as {new}" for old, new in train.label_map.items() if new]:
            yield f"We counted {listing(merged)}."
        specs = [MODELS[name] for name in names if name in MODELS]
        if read := {setting for spec in specs for setting in spec.settings}:
            values = {
                text: getattr(train, key) for key, text in _MODEL_SETTINGS.items() if key in read
            }
            own = [f"{text} = {value:g}" for text, value in values.items() if value is not None]
            whose = "their published" if train.sizes == "paper" else "cder's default"
            changed = f", with {listing(own)}" if own else ""
            yield f"Networks had {whose} sizes and schedules{changed}."
        if any("lbp_top" in spec.inputs for spec in specs):
            radii, (rows, columns) = config.lbp_top.radii, config.lbp_top.blocks
            yield (
                f"LBP-TOP {self.cite(works.LBP_TOP)} had the radii {listing(map(str, radii))} "
                f"and {rows} × {columns} blocks."
            )
        if generated := [row["model"] for row in scores if row["generated_events"]]:
            which = "all" if train.generated_events == "always" else "some"
            yield (
                f"For {listing(generated)}, the events of {which} expressions were not recorded "
                f"but generated from the video with DVS-Voltmeter {self.cite(works.VOLTMETER)}."
            )

    def software(self, *, trained: bool) -> Iterator[str]:
        libraries = _LIBRARIES | (_FOR_TRAINING if trained else {})
        versions = (f"{name} {version(package)}" for name, package in libraries.items())
        yield (
            f"The workflow ran in Snakemake {version('snakemake')} {self.cite(works.SNAKEMAKE)} on "
            f"Python {platform.python_version()}, with {listing(versions)}."
        )
