"""bench/results.py, which writes the docs' tables."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RESULTS = Path(__file__).parents[3] / "bench" / "results.py"
PAGE = "Before\n\n<!-- bench/example.py 'DATA/a b' -->\n| stale |\n<!-- end -->\n\nAfter\n"


@pytest.fixture
def script(tmp_path):
    """A copy of the script, in an empty project."""
    for directory in ("bench", "docs"):
        (tmp_path / directory).mkdir()
    (tmp_path / "bench/__init__.py").touch()
    return shutil.copy(RESULTS, tmp_path / "bench")


@pytest.fixture
def refresh(script, tmp_path):
    """Runs the script on one benchmark and one page."""

    def run(text, benchmark):
        (tmp_path / "bench/example.py").write_text(benchmark)
        (page := tmp_path / "docs/page.md").write_text(text)
        result = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
        return result, page.read_text()

    return run


def test_tables_are_replaced_and_prose_is_kept(refresh, tmp_path):
    benchmark = r"import sys; print('### Title\n\n| a |\n| 1 |\n\n|', sys.argv[1], '|')"
    expected = PAGE.replace("| stale |\n", f"\n| a |\n| 1 |\n\n| {tmp_path}/a b |\n\n")
    assert refresh(PAGE * 2, benchmark)[1] == expected * 2
    assert refresh(expected, benchmark)[1] == expected


@pytest.mark.parametrize(
    ("text", "benchmark", "cause"),
    [
        (PAGE, "print('| half |'); exit(1)", "failed"),
        (PAGE, "", "no table"),
        (PAGE.replace("<!-- end -->", "") + PAGE, "print('| a |')", "no <!-- end -->"),
    ],
)
def test_failure_leaves_page_unchanged(refresh, text, benchmark, cause):
    result, after = refresh(text, benchmark)
    assert (result.returncode, after) == (1, text)
    assert cause in result.stderr


def test_readme_block_gets_the_summary_and_the_speeds(script, tmp_path):
    for name in ("scorecard", "headline"):
        (tmp_path / f"bench/{name}.py").write_text("import sys; print('|', *sys.argv[1:], '|')")
    text = "Before\n<!-- results -->\n<!-- /results -->\nAfter\n"
    (readme := tmp_path / "README.md").write_text(text)
    result = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert (result.returncode, readme.read_text()) == (1, text)
    assert "needs --weights" in result.stderr

    for _ in range(2):
        subprocess.run([sys.executable, script, tmp_path, "--weights=w"], check=True)
        summary = f"| {tmp_path} --weights {tmp_path / 'w'} --parts summary |"
        tables = f"\n{summary}\n\n| {tmp_path} --parts clips |\n\n"
        assert readme.read_text() == text.replace("<!-- /", f"{tables}<!-- /")
