"""The report of real runs, in a real browser."""

import csv
import re
import shutil
from urllib.parse import unquote, urlsplit

import cv2
import pytest
from playwright.sync_api import sync_playwright

MARKUP = '<img src=x onerror="alert(1)"> & `more` {{ 7*7 }}'
FORMULA = '=HYPERLINK("x")'
CLIMBING = "../../../<b>out"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test on a console message, a dialog, or a request that is not for a local file."""
    page, trouble = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda asked: asked.url.startswith("file:") or trouble.append(asked))
    yield page
    page.close()
    assert not trouble


def shown(page):
    """The page's text, once all its pictures have loaded and all its links lead somewhere."""
    page.evaluate("""() => Promise.all([...document.images].map(image => {
        image.loading = "eager";
        return image.decode();
    }))""")
    for link in map(urlsplit, set(page.evaluate("[...document.links].map(link => link.href)"))):
        with open(unquote(link.path), "rb") as file:  # noqa: PTH123
            assert not link.fragment or f'id="{link.fragment}"'.encode() in file.read()
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search(r"\b(None|nan|inf)\b", page.content())
    return page.inner_text("body")


def overview(page, study):
    page.goto((study.path / "results/report.html").as_uri())
    return shown(page)


def follow(page, text):
    page.get_by_role("link", name=text, exact=True).last.click()
    page.wait_for_load_state()
    return shown(page)


def test_the_overview_leads_to_each_recordings_evidence(page, finished):
    text = overview(page, finished)
    (score,) = (row for row in finished.table("scores") if row["subset"] == "all")
    assert f"{score['uf1']:.3f} [{score['uf1_low']:.2f}, {score['uf1_high']:.2f}]" in text
    for words in ("Simulated data", "12 of 12", "CDER-SME 0.62", "no lie detector", "Zach"):
        assert words in text
    assert sum(map(int, filter(None, page.locator(".matrix td").all_inner_texts()))) == 12

    text = follow(page, "s02")
    (row,) = (row for row in finished.table("alignment") if row["recording"] == "s02")
    assert f"{row['offset_s']:.4f} s".replace("-", "−") in text and "Simulated data" in text
    assert page.locator("img.view").count() == 3 and page.locator("img.clock").count() == 2
    for chart in ("How busy", "Estimates of the offset", "When each camera"):
        assert page.locator(f'svg[aria-label^="{chart}"]').count() == 1
    assert page.locator(".sample img").count() == page.locator(".sample path.events").count() == 4
    assert page.locator(".sample figcaption span").count() == 4 * 6


def test_a_threshold_or_an_au_redraws_nothing_and_users_text_stays_text(page, study):
    c_star = study.column("qc", "c_star")
    worst, second = sorted(c_star, key=c_star.get)[:2]
    study.configure(qc={"min_correlation": c_star[second]}, report={"title": MARKUP})
    study.configure(train={"models": []})
    study.edit("samples", "s01_01", aus="43", emotion=MARKUP)
    study.edit("recordings", "s01", task=MARKUP, condition=FORMULA)
    assert study.run().jobs.keys() == {"labels", "qc", "splits", "train", "stats", "report"}

    assert MARKUP in overview(page, study) and page.inner_text("h1") == MARKUP
    assert not page.locator("img").count()
    first = page.locator(".concern").first.inner_text()
    assert "correlate too little" in first and "1 sample in 1 recording" in first
    assert "qc.min_correlation is" in follow(page, worst[:3])
    overview(page, study)
    assert f"{MARKUP} · {FORMULA}" in follow(page, "s01")

    cells = set()
    for path in (study.path / "results/stats").glob("*.csv"):
        assert path.with_suffix(".parquet").is_file()
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells |= {cell for row in csv.reader(file) for cell in row}
    assert f"'{FORMULA}" in cells and not any(cell.startswith("=") for cell in cells)


def test_without_faces_no_picture_is_left_nor_the_page_of_a_removed_recording(page, study):
    for name in ("recordings", "samples"):
        study.write_sheet(name, [row for row in study.sheet(name) if row["recording"] != "s03"])
    (study.path / "raw/s02.raw").write_bytes(b"")
    study.configure(report={"faces": False}, train={"models": []})
    study.run("report")

    results = study.path / "results"
    assert [path.name for path in sorted(results.glob("report/**/[!.]*.*"))] == [
        "s01.html",
        "s02.html",
    ]
    assert not any(b".jpg" in path.read_bytes() for path in study.caches("figures"))
    assert "Pictures left out" in overview(page, study)
    assert "The evidence for the offset" in follow(page, "s01")
    assert page.locator(".sample svg").count() == 4 and not page.locator("img, image").count()
    text = follow(page, "s02 →")
    assert "Refused" in text and "s02.raw is empty." in text and "What to do." in text


def test_a_real_video_alone_with_ids_that_are_no_file_names(page, smile):
    recordings, samples = smile.sheet("recordings"), smile.sheet("samples")
    gone = {"recording": "r2", "subject": "p2", "exclude": MARKUP}
    smile.write_sheet("recordings", [recordings[0] | {"recording": CLIMBING}, gone])
    samples = [row | {"recording": CLIMBING} for row in samples]
    late = samples[0] | {"sample": "late", "onset": 9000, "apex": "", "offset": 9010}
    smile.write_sheet("samples", [samples[0] | {"sample": CLIMBING, "apex": ""}, samples[1], late])
    before = set(smile.path.parent.rglob("*"))
    assert "report.html" in smile.run("report", "release").output
    made = set(smile.path.parent.rglob("*")) - before
    assert {path.relative_to(smile.path).parts[0] for path in made} == {"results", ".snakemake"}

    text = overview(page, smile)
    for words in ("2 of 3", "lacks the expression's frames", "apex was estimated", "two subjects"):
        assert words in text
    assert "Put a second coder's AUs" in text
    assert "imulated" not in text and "Tier 2" not in text
    assert f"Recording {CLIMBING}" in follow(page, CLIMBING)
    assert page.locator(".sample").count() == 3 and page.locator(".sample img").count() == 2
    assert MARKUP in follow(page, "r2 →")

    strip = cv2.imread(str(smile.path / "results/report/pictures/sample.b.strip.jpg"))
    blue, _, red = strip[60:130, 60:130].mean((0, 1))
    assert red > blue + 15, "skin is reddish, unless the channels are swapped"


def test_snakemakes_own_report_holds_the_overview_and_the_statistics(study, tmp_path):
    study.run("--report", tmp_path / "snakemake.html")
    text = (tmp_path / "snakemake.html").read_text()
    assert "report.html" in text and "funnel.csv" in text and "Study statistics" in text
