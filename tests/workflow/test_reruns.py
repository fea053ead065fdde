"""Each change reruns what it affects and nothing else. Every test starts from a copied study."""

import shutil
import sys

from studies import command, copy_of_checkout

TRAINING = {"splits", "fold", "train"}
SUBJECTS = {"s01", "s02", "s03"}


def test_the_simulated_study_is_aligned_and_scored(finished):
    assert set(finished.column("qc", "tier").values()) == {3}
    assert all(row["c_star"] is not None for row in finished.table("qc"))
    assert len(finished.table("predictions")) == 12
    assert {row["subject"]: row["fold"] for row in finished.table("splits")} == {
        "s01": 1,
        "s02": 2,
        "s03": 3,
    }


def test_a_moved_study_without_its_snakemake_folder_is_current_until_it_is_changed(study):
    shutil.rmtree(study.path / ".snakemake")
    run = study.run()
    assert run.jobs == {}
    assert "Leave-one-subject-out scores (simulated data)" in run.output

    shutil.rmtree(study.path / ".snakemake")
    study.configure(labels={"micro_total_s": 100})
    assert study.run("labels").jobs.keys() == {"labels"}
    assert set(study.column("labels", "kind").values()) == {"ME"}


def test_a_threshold_reruns_the_tiers_and_what_follows_and_can_be_taken_back(study):
    before, c_star = study.tables(), study.column("qc", "c_star")
    worst, second = sorted(c_star, key=c_star.get)[:2]
    study.configure(qc={"min_correlation": c_star[second]})

    planned = study.run("train", "-n")
    assert planned.jobs == {} and "rule qc:" in planned.output
    assert "rule event_crops:" not in planned.output
    assert study.run("train").jobs.keys() == {"qc", *TRAINING}
    assert study.column("qc", "reason")[worst] == "low_correlation"
    assert study.column("predictions", "label").keys() == c_star.keys() - {worst}

    study.configure(qc={"min_correlation": None})
    run = study.run("qc")
    assert run.jobs.keys() == {"qc"} and study.table("qc") == before["qc"]
    assert "Out of date" in run.output and "flow_svm" not in run.output
    study.run("train")
    assert study.tables() == before


def test_an_edit_that_changes_no_folds_content_trains_nothing(study):
    study.configure(qc={"min_correlation": -1}, train={"alpha": 0.5})
    study.write_sheet("samples", [row | {"note": "seen"} for row in study.sheet("samples")[::-1]])
    assert study.run("train").jobs.keys() == {"labels", "qc", "splits", "train"}
    assert set(study.column("predictions", "note").values()) == {"seen"}


def test_an_au_cell_reruns_the_labels_and_the_folds_that_learn_from_it(study):
    emotion = study.column("labels", "emotion")["s02_01"]
    study.edit("samples", "s02_01", aus="9+10" if emotion == "happiness" else "12", emotion="")
    jobs = study.run("train").jobs
    assert jobs.keys() == {"labels", *TRAINING}
    assert jobs["fold"] == SUBJECTS - {"s02"}
    assert study.column("predictions", "label")["s02_01"] != emotion


def test_a_frame_number_reruns_that_batch_and_its_old_caches_go(study):
    onset = study.column("labels", "onset")["s02_01"]
    study.edit("samples", "s02_01", onset=onset - 1)
    jobs = study.run("qc", "flow", "labels", "sync").jobs
    batch = {stage: {"s02"} for stage in ("face_clips", "optical_flow", "event_crops")}
    assert jobs == batch | {"labels": {"labels"}, "qc": {"qc"}}
    assert len(study.caches("crops")) == len(study.caches("logs/optical_flow")) == 3


def test_a_removed_recording_leaves_everything_and_an_added_one_runs_only_itself(study):
    before = study.tables()
    sheets = {name: study.sheet(name) for name in ("recordings", "samples")}
    for name, rows in sheets.items():
        kept = [row for row in rows if row["recording"] != "s03" and row.get("sample") != "s01_01"]
        study.write_sheet(name, kept)
    study.run()
    assert not any("s03" in str(rows) or "s01_01" in str(rows) for rows in study.tables().values())
    assert not list((study.path / "results").rglob("s03.*"))

    for name, rows in sheets.items():
        study.write_sheet(name, rows)
    jobs = study.run("train", "sync").jobs
    assert jobs["decode_events"] == jobs["frame_times"] == jobs["align"] == {"s03"}
    assert jobs["face_clips"] == jobs["optical_flow"] == jobs["event_crops"] == {"s01", "s03"}
    assert study.tables() == before


def test_a_replaced_event_file_reruns_what_reads_it(study):
    events = study.path / "raw/s01.raw"
    events.write_bytes(b"")
    jobs = study.run("qc", "flow", "labels", "sync").jobs
    own = {stage: {"s01"} for stage in ("decode_events", "align", "event_crops")}
    assert jobs == own | {"sync": {"sync"}, "qc": {"qc"}}
    assert study.column("qc", "reason")["s01_01"] == "no_events"


def test_changed_code_reruns_the_stages_that_import_it(study, tmp_path):
    checkout = copy_of_checkout(tmp_path / "a checkout")
    with (checkout / "src/cder/features/flow.py").open("a") as file:
        file.write("\nEDITED = True\n")
    jobs = study.run("train", env={"PYTHONPATH": checkout / "src"}).jobs
    # The flow comes out the same, so no fold is trained again.
    assert jobs == {"optical_flow": SUBJECTS, "splits": {"splits"}, "train": {"train"}}


def test_a_stage_is_forced_by_name_with_what_follows(study):
    jobs = study.run("--forcerun", "flow", "--", "train").jobs
    assert jobs == {"optical_flow": SUBJECTS, "splits": {"splits"}, "train": {"train"}}
    assert study.run("train", "--forcerun", "fold").jobs == {"fold": SUBJECTS, "train": {"train"}}


def test_a_table_that_is_lost_swapped_or_without_its_receipt_is_made_again(study):
    before, results = study.tables(), study.path / "results"
    shutil.copyfile(results / "qc.parquet", results / "labels.parquet")
    (results / "metrics.parquet").unlink()
    (results / "receipts/sync.json").unlink()
    next((results / "models").rglob("s02.*")).unlink()
    jobs = study.run("train", "sync").jobs
    assert jobs.keys() == {"labels", "sync", "qc", *TRAINING} and jobs["fold"] == {"s02"}
    assert study.tables() == before


def test_a_model_that_is_left_out_keeps_its_folds(study):
    study.configure(train={"models": ["majority"]})
    study.run("train")
    study.configure(train={"models": ["majority", "flow_svm"]})
    assert study.run("train").jobs.keys() == {"splits", "train"}


def test_batch_by_changes_no_result(study):
    for name in ("s02", "s03"):
        study.edit("recordings", name, subject="s02")
    study.write_sheet("samples", [r for r in study.sheet("samples") if r["sample"][-1] in "12"])
    results = []
    for batch_by, batches in (("recording", 3), ("subject", 2), ("sample", 6)):
        study.configure(batch_by=batch_by)
        jobs = study.run("train", "sync").jobs
        assert len(study.caches("flow")) == batches
        # A fold's key is a hash of its inputs, so those are equal to the bit.
        assert ("fold" in jobs) == (batch_by == "recording")
        results.append(study.tables())
    assert results[0] == results[1] == results[2]


def test_plain_snakemake_does_the_same_job_and_writes_its_own_report(study, finished, tmp_path):
    checkout = copy_of_checkout(tmp_path / "checkout")
    snakemake = (sys.executable, "-m", "snakemake", "-s", checkout / "Snakefile")
    for table in (study.path / "results").glob("*.parquet"):
        table.unlink()
    output = command(*snakemake, "--cores", "2", "train", "sync", cwd=study.path)
    assert "Leave-one-subject-out scores" in output
    assert study.tables() == finished.tables()

    study.run("train", "--report", tmp_path / "snakemake.html")
    assert "metrics.parquet" in (tmp_path / "snakemake.html").read_text()
