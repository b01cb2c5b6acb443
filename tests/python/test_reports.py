"""The scripts that turn `weft bench --json` into the manual's chart and tables."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

BENCH = Path(__file__).parents[2] / "bench"


def row(weft, vendor, **more):
    times = {"weft_us": weft, "vendor_us": vendor, "vendor_default_us": vendor, "floor_us": 1}
    return json.dumps(
        {"family": "f32", "problem": "matmul f32 8x8x8", "solver": "own:tile=1", **times, **more}
    )


def run(script, *arguments):
    # A preloaded ASan stops at matplotlib's C++ exceptions, and no code of weft's runs here.
    plain = {**os.environ, "LD_PRELOAD": ""}
    command = [sys.executable, BENCH / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=plain)


@pytest.fixture
def results(tmp_path):
    path = tmp_path / "results.json"
    lines = row(2, 4), row(2, 16), row(2, None), row(1, 99, candidate=True), "", row(4, 2, swept=True)
    path.write_text("\r\n".join(lines), encoding="utf-8-sig")
    return path


def test_the_chart_has_the_geometric_mean_and_keeps_text_as_text(results):
    chart, title = results.with_name("chart.svg"), "<b> & $x^$"
    assert run("chart.py", results, "--output", chart, "--title", title).returncode == 0
    texts = [text.text for text in ElementTree.parse(chart).iter("{http://www.w3.org/2000/svg}text")]
    assert title in texts
    assert "f32, full accuracy   4.00x" in texts


def test_tables_are_rewritten_only_where_there_are_results(results):
    page, kept = results.with_name("page.md"), "<!-- rows tall -->\n| kept |\n"
    page.write_text(f"<!-- families f32 -->\n| old |\n\n<!-- rows f32 -->\n\n{kept}")
    assert run("tables.py", page, results).returncode == 0
    text = page.read_text()
    assert "| f32 | 4.00 | 0.50 | 0.50 | 0.25 | 0.50 |" in text
    assert "| `f32 8x8x8` | own | 2.00 | 16.0 | 16.0 | 1.00 | 8.00 |" in text
    assert "old" not in text
    assert text.endswith(kept)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("f32: 2.46x", "not a row"),
        (row(None, 4, error="a wrong result"), "a wrong result"),
        (row(2, None, vendor_default_us=4), "--quick"),
    ],
)
def test_an_unsound_result_is_refused(results, line, words):
    results.write_text(f"{row(2, 4)}\n{line}\n")
    said = run("tables.py", results.with_name("page.md"), results).stderr
    assert "results.json:2: " in said
    assert words in said
