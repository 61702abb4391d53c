"""Make the README's picture of a report: python -m book.support.figures.picture. It needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import FloatRect, sync_playwright

import ldarepro
from book.support.corpora import load_state_of_the_union
from ldarepro.reproduce import locations

VIEWPORT_WIDTH = 1000  # pixels

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_path, sync_playwright() as playwright:
        csv_path, output_directory = Path(temporary_path, "speeches.csv"), Path(temporary_path, "speeches-k")
        load_state_of_the_union().to_csv(csv_path, index=False)
        ldarepro.select(csv_path, out=output_directory)

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": VIEWPORT_WIDTH, "height": VIEWPORT_WIDTH})
        page.goto((output_directory / "report.html").as_uri())
        topics_box = page.locator("section:visible").first.bounding_box()
        assert topics_box is not None
        clip = FloatRect(x=0, y=0, width=VIEWPORT_WIDTH, height=topics_box["y"] + topics_box["height"])
        page.screenshot(path=locations.BOOK_DIRECTORY / "report.png", full_page=True, clip=clip)
