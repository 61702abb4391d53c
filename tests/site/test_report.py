"""The report, in a real browser, for each kind of answer."""

import io
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from samples import INJECTION_STRINGS, make_letters, make_story_counts

import ldarepro

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 720}
HEBREW = ["נמל ספינה מטען עוגן מלח מעבורת מנוף גלים", "כינור צ'לו מקהלה מנגינה קצב מנצח חזרה תזמורת"]


def make_injection_corpus():
    tokens = [[INJECTION_STRINGS[d % 5]] * 6 + text.split() for d, text in enumerate(make_letters()["text"])]
    table = pd.DataFrame(
        {
            "id": [f"{INJECTION_STRINGS[d % 5]}{d}" for d in range(120)],
            "text": tokens,
            INJECTION_STRINGS[0]: INJECTION_STRINGS * 24,
        }
    )
    return ldarepro.read_corpus(table, text_column="text"), INJECTION_STRINGS[0]


def make_hebrew_corpus():
    rng = np.random.RandomState(0)
    return [" ".join(rng.choice(HEBREW[d % 2].split(), 12)) for d in range(80)], None


CASES = {
    "clear": (lambda: (make_letters(), "year"), "The corpus has 3 topics"),
    "several levels": (lambda: (make_story_counts(3, 5, n_docs=600, length=12)[0], None), "more than one level"),
    "no structure": (lambda: (np.random.RandomState(0).poisson(0.4, (100, 100)), None), "no k to recommend"),
    "counts with no words": (lambda: (ldarepro.generate(4, 0.1, 0.05, 150, 100, 40), None), "The corpus has 4 topics"),
    "right to left": (make_hebrew_corpus, "The corpus has 2 topics"),
    "injection": (make_injection_corpus, "{{ 7 * 191 }}"),
}


class Report(NamedTuple):
    directory: Path
    choice: ldarepro.Choice
    expected_text: str


@pytest.fixture(scope="module", params=CASES)
def report(request, tmp_path_factory):
    make_corpus, expected = CASES[request.param]
    corpus, by = make_corpus()
    directory = tmp_path_factory.mktemp("report")
    options = {"effects": f"`{by}`"} if by else {}
    if request.param == "injection":
        options["labels"] = {1: INJECTION_STRINGS[0], 2: INJECTION_STRINGS[4]}
    return Report(directory, ldarepro.select(corpus, by=by, out=directory, **options), expected)


@pytest.fixture
def page(browser, report, tmp_path):
    """The report by itself. A script error, a dialog or a request for another file fails the test."""
    path = tmp_path / "report.html"
    path.write_bytes((report.directory / "report.html").read_bytes())
    page, errors = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or errors.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert errors == []


def capture_grayscale(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("L"))


@pytest.mark.parametrize("size", [PHONE, DESKTOP])
def test_the_first_screen_has_the_answer_and_its_evidence(page, report, size):
    page.set_viewport_size(size)
    expect(page.locator(".advice")).to_contain_text(report.choice.recommendation.headline)
    expect(page.locator("body")).to_contain_text(report.expected_text)
    for selector in ("h1", ".advice", "#evidence img"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.width >= 340 && i.alt.length > 20)")
    assert page.locator("script").count() == 1


def test_the_topics_can_be_switched_to_any_k(page, report):
    choice = report.choice
    expect(page.locator(".topic:visible")).to_have_count(choice.k)
    for k in choice.candidates[::3]:
        page.select_option("#shown-k", str(k))
        expect(page.locator(".topic:visible")).to_have_count(k)
        words = filter(None, choice.model(k).top_words(10, 0.6).iloc[0])
        expect(page.locator(".topic:visible summary > bdi").first).to_have_text(", ".join(words))


def test_every_output_is_linked_and_every_section_with_topics_states_its_k(page, report):
    links = set(page.locator("a[download]").evaluate_all("links => links.map(link => link.getAttribute('href'))"))
    paths = [*report.directory.glob("*.csv"), *report.directory.glob("figures/*")]
    assert links == {path.relative_to(report.directory).as_posix() for path in paths}
    headings = page.locator("h2").filter(has_text=re.compile(r"Topics by (?!a date)|Effects|article|spoil"))
    assert all(f"k = {report.choice.k}" in text for text in headings.all_inner_texts())
    assert "(s)" not in page.locator("body").inner_text()


def test_a_topic_opens_on_its_typical_documents_and_then_on_more(page, report):
    topic = page.locator(".topic:visible").first
    topic.locator("summary").first.click()
    expect(topic.locator("li:visible")).to_have_count(3)
    expect(topic.locator("li").first).to_contain_text(re.compile(r"id .*, share \d+%"))
    topic.locator(".more summary").click()
    expect(topic.locator("li:visible")).to_have_count(10)


def test_group_differences_are_ordered_and_keep_their_row_labels_on_a_phone(page, report):
    rows = page.locator(".differences tr:has(td)")
    expect(rows).to_have_count(report.choice.k if report.choice.by else 0)
    if report.choice.by:
        differences = [float(text.split()[0]) for text in rows.locator("td:first-of-type").all_inner_texts()]
        assert differences == sorted(differences, reverse=True)
        page.set_viewport_size(PHONE)
        rows.first.locator("td").last.scroll_into_view_if_needed()
        expect(rows.first.locator("th")).to_be_in_viewport(ratio=0.9)


def test_dark_mode_is_dark_and_readable(page):
    page.emulate_media(color_scheme="dark")
    for selector in (".advice", "#evidence img"):
        pixels = capture_grayscale(page.locator(selector))
        assert np.median(pixels) < 60
        assert pixels.max() > 180


def test_the_printed_page_is_complete_and_light(page):
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print", color_scheme="dark")
    assert np.median(capture_grayscale(page.locator("#evidence img"))) > 240
    for selector in ("#metrics img", ".topic:visible ul"):
        assert page.locator(selector).first.evaluate("e => e.checkVisibility()")
    assert page.evaluate("[...document.querySelectorAll('.wide')].every(e => e.scrollWidth <= e.clientWidth)")
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) > 1


def test_figures_hold_text_as_text(report):
    trees = {Path(path).stem: ElementTree.parse(path) for path in report.directory.glob("figures/*.svg")}
    assert not [node for tree in trees.values() for node in tree.iter() if node.tag.endswith("script")]
    if report.choice.by == INJECTION_STRINGS[0]:
        assert INJECTION_STRINGS[4] in [node.text for node in trees["by"].iter()]
