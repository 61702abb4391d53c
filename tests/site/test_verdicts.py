"""The verdict table's links, in a real browser."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from book.support.analysis.claims import CLAIMS

SITE = Path(os.environ.get("LDAREPRO_SITE", "_build/html"))
VERDICTS = (SITE / "verdicts.html").resolve().as_uri()


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page(reduced_motion="reduce")  # so that a link jumps, and does not scroll slowly
    page.goto(VERDICTS)
    yield page
    page.close()


def test_each_verdict_links_to_its_claims_checks(page):
    rows = page.locator("#the-twenty-claims table tbody tr")
    expect(rows).to_have_count(len(CLAIMS))
    for row, claim in zip(rows.all(), CLAIMS, strict=True):
        row.get_by_role("link").click()
        target = page.locator(":target")
        expect(target).to_be_in_viewport()
        assert target.inner_text().startswith(f"{claim.number}. ")
        expect(target.locator("xpath=following::table[1]/tbody/tr")).to_have_count(len(claim.checks))


def test_each_claim_links_to_a_figure(page):
    for claim in CLAIMS:
        links = page.locator(f"#claim-{claim.number} a").all()
        assert links, claim.number
        for link in links:
            file, name = link.get_attribute("href").split("#")
            assert re.search(f'<figure[^>]* id="{name}"', (SITE / file).read_text(encoding="utf-8")), name
