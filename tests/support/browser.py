"""Chromium, and the commands that serve it pages."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.commands import command_line

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=30_000)


@contextmanager
def chromium(autoplay="no-user-gesture-required"):
    with sync_playwright() as playwright:
        arguments = [*_QUIET, f"--autoplay-policy={autoplay}"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, url, size_px=(1280, 800)):
    """A page on which any script error fails the test."""
    page, errors = browser.new_page(viewport=dict(zip(("width", "height"), size_px, strict=True))), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    try:
        yield page
    finally:
        page.close()
    assert not errors


@contextmanager
def serving(*arguments):
    """The process of a command that prints an address, which becomes its `url`."""
    with subprocess.Popen(command_line(*arguments), stdout=subprocess.PIPE, text=True) as process:
        try:
            process.url = re.search(r"http://\S+", process.stdout.readline())[0]
            yield process
        finally:
            process.kill()
