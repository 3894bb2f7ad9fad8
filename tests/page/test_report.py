"""The report, as a reader uses it."""

import csv
import random
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, expect

DIGITS = Path(__file__).resolve().parents[2] / "examples/digits.csv"
AWKWARD = ["<script>alert(1)</script>", "=1+1", "007", "a,b", "two\nlines", '</script><img src=x> "&amp;']

Open = Callable[..., Page]


def pixels(page: Page, selector: str = "#map") -> str:
    """What a canvas shows once the next frame is drawn."""
    drawn = "canvas => new Promise(done => requestAnimationFrame(() => done(canvas.toDataURL())))"
    return str(page.locator(selector).evaluate(drawn))


def hover(page: Page, row: int) -> None:
    box = page.locator("#map").bounding_box()
    assert box
    x, y = page.evaluate("row => placeOf(row).map(length => length / view.ratio)", row)
    page.mouse.move(box["x"] + x, box["y"] + y)


def write_blobs(path: Path, rows: int, ids: list[str], labels: list[str]) -> Path:
    generator = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "group", "<b>a</b>", "b", "c"])
        for row in range(rows):
            cells = [round(generator.gauss(6 * (row % 3 == column), 1), 3) for column in range(3)]
            writer.writerow([ids[row] if row < len(ids) else f"r{row}", labels[row % len(labels)], *cells])
    return path


def test_images_zoom_pan_hover_and_recolour(report: Open) -> None:
    page = report(DIGITS, "--labels", "digit", "--image-shape", "8x8", "--clusters", "10", "--epochs", "10")
    in_view, whole = page.locator("#in-view"), pixels(page)
    expect(in_view).to_contain_text("1,797 of 1,797")
    for title in [
        "Quality beside PCA",
        "Clusters",
        "Labels",
        "Strangest rows",
        "Tangents",
        "Loss",
        "Settings",
    ]:
        expect(page.get_by_role("heading", name=title)).to_be_visible()

    hover(page, 0)
    expect(page.locator("#tip b")).to_contain_text("row ")
    expect(page.locator("#tip div", has_text="digit")).to_have_text("digit0")
    shades = "canvas => new Set(canvas.getContext('2d').getImageData(0, 0, 112, 112).data).size"
    page.wait_for_timeout(200)
    assert page.locator("#tip canvas").evaluate(shades) > 5

    page.mouse.wheel(0, -1200)
    expect(in_view).not_to_contain_text("1,797 of")
    zoomed = pixels(page)
    page.mouse.down()
    page.mouse.move(300, 300)
    page.mouse.up()
    assert len({whole, zoomed, pixels(page)}) == 3
    page.click("#reset")
    assert pixels(page) == whole

    seen = {whole}
    for coloring in ["cluster", "novelty"]:
        page.select_option("#coloring", label=coloring)
        expect(page.locator("#legend b")).to_have_text(coloring)
        seen.add(pixels(page))
    page.select_option("#coloring", label="digit")
    page.locator("#legend button").first.click()
    assert len(seen | {pixels(page)}) == 4

    strangest = page.locator("button.row").first
    strangest.click()
    expect(page.locator("#tip b")).to_have_text(strangest.inner_text())


def test_case_30_awkward_text_stays_text(report: Open, tmp_path: Path) -> None:
    data = write_blobs(tmp_path / "<i>.csv", 120, AWKWARD, AWKWARD)
    page = report(data, "--id", "name", "--labels", "group", "--epochs", "5")
    assert page.title() == "<i>.csv"
    assert page.locator("#legend button span").all_text_contents() == sorted(AWKWARD)
    assert page.locator("td:has(.swatch)").all_text_contents() == sorted(AWKWARD)
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0
    for text in AWKWARD:
        page.fill("#search", text.split("\n")[0])
        expect(page.locator("#found")).to_have_text("1 found")
        assert page.locator("#tip b").text_content() == text
        expect(page.locator("#tip")).to_contain_text("<b>a</b>")
    page.select_option("#coloring", label="<b>a</b>")
    expect(page.locator("#legend b")).to_have_text("<b>a</b>")


def test_a_model_without_a_map_shows_200_000_rows(report: Open, tmp_path: Path) -> None:
    data = write_blobs(tmp_path / "many.csv", 200_000, [], ["x", "y", "z"])
    page = report(data, "--id", "name", "--labels", "group", "--method", "pca", "--dims", "3")
    expect(page.locator("#in-view")).to_contain_text("200,000 of 200,000")
    expect(page.get_by_text("This model has no map")).to_be_visible()
    page.click("#zoom-in")
    expect(page.locator("#in-view")).not_to_contain_text("200,000 of")
    zoomed = pixels(page)
    page.fill("#search", "999")
    expect(page.locator("#found")).to_have_text("560 found")
    assert pixels(page) != zoomed
    page.fill("#search", "r199999")
    expect(page.locator("#tip b")).to_have_text("r199999")
