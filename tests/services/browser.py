"""A real browser, on a phone's screen and on a desk's."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.services.programs import program

SCREENS = {
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, its event loop stands in the way of any asynchronous test."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))
        yield browser
        browser.close()


@pytest.fixture(params=SCREENS)
def page(request, browser):
    """The test fails if a script does, or if the content security policy has to stop anything."""
    context = browser.new_context(**SCREENS[request.param], permissions=["clipboard-read", "clipboard-write"])
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    context.close()
    assert errors == []
