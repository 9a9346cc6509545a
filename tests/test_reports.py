"""Text from a cluster stays text, in a browser and on a terminal."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.readers.samples import DESCRIBE, analyze, event
from tests.scenario import DRILL
from tests.services.programs import program

MARKUP = '</script><img src=x onerror="document.title=`taken`"><b id=bold>hello</b>'


@pytest.fixture
def open_page(tmp_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))

        def open(*arguments, input=None):
            (file := tmp_path / "report.html").write_text(analyze(*arguments, "--output", "html", input=input).stdout)
            page, requests = browser.new_page(), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(file.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
            return page

        yield open
        browser.close()


@pytest.mark.services
def test_markup_in_a_message_or_a_name_stays_text(open_page):
    page = open_page(input=json.dumps(event('"><i id=slanted>', MARKUP)))
    assert MARKUP in page.inner_text("body")
    assert page.locator("#bold, #slanted, img").count() == 0
    assert page.title() != "taken"


@pytest.mark.services
def test_the_page_can_be_filtered_by_namespace(open_page):
    page = open_page(DRILL)
    assert all(name in page.inner_text("body") for name in ("shipping/cache", "coupons/cache"))
    page.select_option("select", "shipping")
    assert "shipping/cache" in page.inner_text("body")
    assert "coupons/cache" not in page.inner_text("body")


def test_escape_codes_in_a_message_stay_text_on_a_terminal(tmp_path):
    (file := tmp_path / "event.json").write_text(json.dumps(event(message="a\x1b]0;taken\x07\x1b[2J\x9b1A\u202eb")))
    screen, terminal = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-m", "detector", "analyze", file], stdout=terminal, env=environment, check=True)
    os.close(terminal)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert "\x1b[" in shown
    assert "taken" in shown
    assert not set(re.sub(r"\x1b\[[\d;]+m", "", shown)) & set("\x1b\x07\x9b\u202e")


def test_piped_output_is_plain_and_has_the_four_answers():
    text = analyze(input=DESCRIBE).stdout
    assert "\x1b" not in text
    assert all(
        part in text
        for part in ("crash looping", "node-1", "kubectl -n bakery logs", "detector runbook PodCrashLooping")
    )
