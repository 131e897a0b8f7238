from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")


def pytest_collection_modifyitems(items):
    node_ids = Path(__file__).with_name("expected_failures.txt").read_text().splitlines()
    for item in items:
        if item.nodeid in node_ids:
            item.add_marker(pytest.mark.xfail(reason="a known fault", strict=True))


@pytest.fixture(autouse=True)
def isolate_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
