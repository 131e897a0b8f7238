"""Starts `otd view` and a browser, for the tests and for bench/viewer.py."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
CHROMIUM_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


@contextmanager
def run_viewer(*arguments, **options):
    """Yield the process, with the URL that it printed as `url`."""
    command = [sys.executable, "-m", "otd", "view", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            process.url = process.stdout.readline().decode().strip()
            assert process.url, "otd view printed no URL"
            yield process
        finally:
            process.kill()


@contextmanager
def launch_browser():
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS) as browser,
    ):
        yield browser
