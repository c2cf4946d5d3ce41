"""Each output is read back by the program that it is for, with awkward names throughout."""

import base64
import csv
import html
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mcno import Leaderboard
from mcno.reporting import latex, markdown
from mcno.reporting.charts import charts_of
from mcno.reporting.run_files import Found, RunFiles
from mcno.reporting.sections import sections_of
from tests.mcno.reporting.made_up import AWKWARD_NAMES, results, row, seeds

DATASET = AWKWARD_NAMES[0]
COMMAND = "mcno bench '</pre><script>alert(1)</script>'"
PAPER = {
    "key": "li 2020",
    "authors": "Zongyi Li and Émile Ñu",
    "title": "R&D {at 100%",
    "year": 2020,
    "arxiv": "1.2",
}


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    shared = {"dataset": DATASET, "command": COMMAND, "train_seconds": 60}
    rows = [row("broken", None, status="failed: <b>$x_1$ & 5%", **shared)]
    for name, error in zip(AWKWARD_NAMES, (2e-6, 0.05, 0.3, 0.004), strict=True):
        rows += seeds(name, [error, 1.1 * error], paper=PAPER, **shared)
    rows += [row("=1+1", sweep_key="=1+1.a_b", sweep_value=value, **shared) for value in ("$a$", [1, 2])]
    folder = results(tmp_path_factory.mktemp("awkward"), rows, runs=True)
    Leaderboard.read(folder).write(folder)
    return folder


def test_terminal(folder):
    assert all(name in str(Leaderboard.read(folder)) for name in AWKWARD_NAMES)


def test_a_terminal_gets_no_control_characters(tmp_path):
    assert "a [2J b" in str(Leaderboard.read(results(tmp_path, [row("a\x1b[2J\nb")])))


def test_csv(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        models = {line["model"] for line in csv.DictReader(file)}
    assert models == {*AWKWARD_NAMES, "'=1+1", "broken"} - {"=1+1"}


def test_markdown(folder):
    page = MarkdownIt("gfm-like", {"linkify": False}).render((folder / "leaderboard.md").read_text("utf-8"))
    cells = re.findall(r"<td[^>]*>(.*?)</td>", page)
    assert {html.escape(name, quote=False) for name in AWKWARD_NAMES} <= set(cells)
    assert "<strong>2.10e-6 ± 1e-7</strong>" in cells


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1))
def test_any_name_is_text_in_markdown(name):
    assert MarkdownIt().renderInline(markdown.escaped(name)) == html.escape(name).replace("&#x27;", "'")


def test_figures_and_their_file_names(folder):
    pdfs = list(folder.glob("figures/*"))
    assert len(pdfs) == 8
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]*\.pdf", path.name) for path in pdfs)
    assert all(path.read_bytes().startswith(b"%PDF") for path in pdfs)
    pictures = re.findall(r"svg\+xml;base64,([^\"]+)", (folder / "report.html").read_text("utf-8"))
    texts = {text for each in pictures for text in ElementTree.fromstring(base64.b64decode(each)).itertext()}
    assert {*AWKWARD_NAMES, "$a$", "=1+1.a_b"} <= texts


def test_sampled_runs_get_their_own_curve_against_resolution(tmp_path):
    rows = [row(resolution=256), row(resolution=512), row(resolution=1024, marks=["sampled"])]
    (section,) = sections_of(rows, RunFiles(Found(each, tmp_path) for each in rows))
    chart = charts_of(section)[0]
    for panel in chart.panels:
        grids = {curve.label: curve.x for curve in panel.curves}
        assert grids == {"mcno": [256, 512], "mcno, sampled loss": [1024]}


def test_notebook(folder):
    shown = Leaderboard.read(folder)._repr_html_()
    assert "a_b &amp; &lt;i&gt;50%" in shown
    assert "<i>" not in shown


def typeset(folder, name):
    once = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", name]
    for command in (once, ["bibtex", name], once, once, ["pdftotext", "-layout", f"{name}.pdf"]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search(
        "undefined|Missing character|Overfull", (folder / f"{name}.log").read_text("latin-1")
    )
    return (folder / f"{name}.txt").read_text("utf-8")


@needs("pdflatex", "bibtex", "pdftotext")
@pytest.mark.parametrize("name", ["leaderboard", "paper"])
def test_latex_compiles_alone_and_inside_a_paper(folder, tmp_path, name):
    for suffix in ("tex", "bib"):
        shutil.copy(folder / f"leaderboard.{suffix}", tmp_path)
    alphabet = latex.escaped("".join(f"{chr(code)} " for code in range(0x500)))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}\raggedright "
        rf"\input{{leaderboard}} {alphabet}\par The end."
        r"\bibliographystyle{plain}\bibliography{leaderboard}\end{document}"
    )
    text = " ".join(typeset(tmp_path, name).split())
    for expected in ("b & <i>50% [1]", "=1+1 [1]", r"[b]$\x$ #{~^}|*", "Protocol quick", "Zongyi Li", "R&D"):
        assert expected in text
    assert ("The end." in text) == (name == "paper")


@needs("chromium")
def test_the_page_works_offline_in_a_browser(folder, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    alone = shutil.copy(folder / "report.html", tmp_path / "alone.html").as_uri()
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, faults = browser.new_context(offline=True).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(alone)
        table = page.locator("table").first

        def models():
            return table.locator("tbody td:first-child").all_inner_texts()

        best_first = [AWKWARD_NAMES[index] for index in (0, 3, 1, 2)]
        table.get_by_role("button", name="Model").click()
        assert models() != [*best_first, "brokena"]
        table.get_by_role("button", name="s=256").first.click()
        assert models() == [*best_first, "brokena"]
        table.get_by_role("button", name="s=256").first.click()
        assert models() == [*reversed(best_first), "brokena"]

        assert page.locator("h2").first.inner_text().startswith(DATASET)
        assert page.locator("pre").inner_text() == COMMAND
        assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 8
        assert ([url for url in requests if not url.startswith("data:")], faults) == ([alone], [])
        browser.close()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("errors", [[0.0], [1e-9, 1e30], [None]])
def test_extreme_results_without_run_folders_are_still_written(tmp_path, errors):
    rows = [
        row(f"m{error}", error, resolution=size, status="failed: why" if error is None else "ok")
        for error in errors
        for size in (256, 512)
    ]
    Leaderboard.read(results(tmp_path, rows)).write(tmp_path)
    assert f"m{errors[0]}" in (tmp_path / "report.html").read_text("utf-8")
    assert len(list(tmp_path.glob("figures/*.pdf"))) == (errors != [None])
