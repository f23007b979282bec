"""Makes console.png from the demo. It needs the dev and bench extras, and chromium on the PATH."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

QUESTION = "What is the door code for our guesthouse?"


def photograph(address: str) -> bytes:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 880}, locale="en-GB")
        page.set_default_timeout(120_000)
        page.goto(address)
        page.get_by_role("link", name="mei").click()
        page.get_by_role("link", name="Inspector").click()
        page.get_by_label("Question").fill(QUESTION)
        page.keyboard.press("Enter")
        page.locator(".hit").first.wait_for()
        page.get_by_label("Question").blur()
        return page.screenshot(animations="disabled")


def main() -> None:
    command = [sys.executable, "-m", "bethink", "demo", "--console"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}) as demo:
        try:
            picture = photograph(next(line.strip() for line in demo.stdout if "/console/#" in line))
        finally:
            demo.terminate()
    reduced = Image.open(io.BytesIO(picture)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    reduced.save(Path(__file__).with_name("console.png"), optimize=True)


if __name__ == "__main__":
    main()
