"""Opens a report in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(file, width):
    """Yields the page, and fails on any error, request, broken image or sideways scrolling."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": width, "height": 800})
        events = []
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.on("request", lambda request: events.append(request.url))
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        yield page
        assert events == [file.as_uri()]
