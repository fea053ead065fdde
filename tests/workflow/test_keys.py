import os
import re
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from cder.pipeline import fingerprints, keys
from cder.pipeline.fingerprints import Fingerprints, fingerprint
from cder.pipeline.launcher.packaged import ROOT


@given(st.lists(st.text() | st.sampled_from(["..", "../x", "a b", "a/b", "a_b"]), unique=True))
def test_any_ids_get_distinct_plain_file_names(ids):
    names = [keys.safe_name(name) for name in ids]
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9][\w-]{0,50}", name, re.ASCII) for name in names)


def test_a_source_hash_follows_imports_but_not_into_the_settings(tmp_path, monkeypatch):
    sources = {
        "stage": "from cder import (\n    near,\n)\nfrom cder.study.settings.x import X\n",
        "near": "def late():\n    from cder.far import f\n",
        "far": "from cder.near import late\n",
        "other": "",
        "study/settings/x": "",
    }
    (tmp_path / "cder/study/settings").mkdir(parents=True)
    monkeypatch.setattr(keys, "_SOURCES", tmp_path)
    monkeypatch.setattr(keys, "_read_module", keys._read_module.__wrapped__)

    def hash_with_edit(edited):
        for name, source in sources.items():
            (tmp_path / f"cder/{name}.py").write_text(source + "x = 1\n" * (name == edited))
        return keys.source_hash.__wrapped__("cder.stage")

    unedited = hash_with_edit(None)
    assert {name for name in sources if hash_with_edit(name) != unedited} == {
        "stage",
        "near",
        "far",
    }


def test_the_source_imports_cder_only_in_the_way_that_source_hashes_follow():
    other_ways = re.compile(r"^\s*(import cder\.|from \.)", re.MULTILINE)
    assert not [
        path for path in (ROOT / "src").rglob("*.py") if other_ways.search(path.read_text())
    ]


def test_a_rewrite_is_noticed_even_with_the_old_size_and_time(tmp_path):
    file, memory = tmp_path / "video.mp4", tmp_path / "memory.json"
    file.write_bytes(b"first")
    files = Fingerprints(memory)
    first, old = files.source(file), file.stat()
    files.save()
    while file.stat().st_ctime_ns == old.st_ctime_ns:
        file.write_bytes(b"other")
    os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert Fingerprints(memory).source(file).fingerprint != first.fingerprint
    assert not first.unchanged()
    file.write_bytes(b"first")
    assert first.unchanged()


def test_an_unchanged_file_is_read_only_once(tmp_path, monkeypatch):
    (tmp_path / "video.mp4").write_bytes(b"frames")
    files = Fingerprints(tmp_path / "memory.json")
    first = files.source(tmp_path / "video.mp4")
    files.save()
    monkeypatch.setattr(fingerprints, "fingerprint", lambda _: pytest.fail("it was read again"))
    assert Fingerprints(tmp_path / "memory.json").source(tmp_path / "video.mp4") == first


def test_a_large_file_is_known_by_its_size_its_ends_and_blocks_between(tmp_path):
    size, seen = 2 * fingerprints.WHOLE_BYTES, set()
    changes = [(0, b"\0"), (0, b"x"), (size - 1, b"x"), (size // 3, b"x" * 2**20), (size, b"\0")]
    for place, data in changes:
        with (tmp_path / "large").open("wb") as file:
            file.truncate(size)
            file.seek(place)
            file.write(data)
        seen.add(fingerprint(tmp_path / "large"))
    assert len(seen) == len(changes)


def test_a_folder_is_known_by_its_names_and_contents_but_not_by_litter(tmp_path):
    (tmp_path / "img1.png").write_bytes(b"one")
    first = fingerprint(tmp_path)
    for litter in (".DS_Store", "Thumbs.db"):
        (tmp_path / litter).write_bytes(b"litter")
    assert fingerprint(tmp_path) == first
    renamed = (tmp_path / "img1.png").rename(tmp_path / "img2.png")
    second = fingerprint(tmp_path)
    renamed.write_bytes(b"two")
    assert len({first, second, fingerprint(tmp_path)}) == 3


def test_the_conda_environment_holds_the_jobs_dependencies_at_the_locked_versions():
    def names(requirements):
        return {re.match(r"[\w-]+", line)[0].lower() for line in requirements}

    pinned = yaml.safe_load((ROOT / "envs/cder.yaml").read_text())["dependencies"][-1]["pip"]
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    only_to_launch = {"rich", "snakemake", "snakemake-executor-plugin-slurm", "typer"}
    assert names(pinned) == names(needed) - only_to_launch
    assert set(pinned) <= set((ROOT / "constraints.txt").read_text().splitlines())
