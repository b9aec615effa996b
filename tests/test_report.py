"""The report as a reader meets it: its words, and the page in a real browser."""

import base64
import contextlib
import dataclasses
import io
import json
import operator
import re
import shutil

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from smapflow import Study
from smapflow.files import storage
from smapflow.report.answer import answer, paragraphs
from smapflow.report.names import residue_names
from smapflow.report.page import render
from smapflow.report.views import molecule_view
from smapflow.report.wording import with_error
from smapflow.results import Results
from systems import EXAMPLE, PDB


@pytest.fixture(scope="module")
def study(chignolin):
    """Two states, and energies planted on the distance between the rings of Tyr2 and Trp9."""
    atoms, _, coordinates = chignolin
    labels = [atoms.label(atom) for atom in range(len(atoms))]
    first, second = (coordinates[::4, labels.index(name)] for name in ("A:TYR2:OH", "A:TRP9:CH2"))
    study = Study(
        PDB,
        str(EXAMPLE / "run*.xtc"),
        name="p",
        temperature=340,
        stride=4,
        energies=10 * np.linalg.norm(first - second, axis=1),
        preset="quick",
        random_mappings=100,
        annealing={"runs": 3, "steps": 200},
        cores=1,
        progress=False,
    )
    study.mappings()
    study.landscape(steps=10, states=2)
    return study


@pytest.fixture(scope="module")
def report(study, tmp_path_factory):
    """The small study's page, alone in its folder."""
    return study.report(tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture
def altered(study, tmp_path):
    """The small study's results, with some fields of the summary and columns of effects changed."""

    def alter(columns=(), **fields):
        folder = shutil.copytree(study.results.folder, tmp_path / "results")
        path = folder / "mappings/summary.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))
        for path in folder.glob("mappings/effects_*.tsv"):
            table = pd.read_csv(path, sep="\t").assign(**dict(columns))
            table.to_csv(path, sep="\t", index=False)
        return Results(folder)

    return alter


def bold(results):
    return " ".join(paragraph.lead for paragraph in paragraphs(results))


def test_the_opening_names_the_planted_residue_without_jargon(study, report):
    assert "Tyr2" in bold(study.results) and "pass the test" in bold(study.results)
    text = (study.results.folder / "answer.txt").read_text()
    assert all(paragraph in text for paragraph in answer(study.results, study.settings))
    assert "2 states" in text and "<" not in text
    assert not re.search(r"(?i)mapping|\bZ\b|anneal|surrogate|VAMP|conserv|S_map|Markov", text)


def test_after_a_failed_test_no_residue_is_in_bold(study, altered):
    results = altered(validated=False, more_simulation=6.3)
    text = " ".join(answer(results, study.settings))
    assert "fail the test" in bold(results) and "Tyr2" not in bold(results)
    assert text.index("fail the test") < text.index("Tyr2") and "roughly 6 times" in text


def test_only_significant_effects_are_named(study, altered):
    text = " ".join(answer(altered({"significant": False}), study.settings))
    assert "No residue stands out" in text and not re.search(r"[A-Z][a-z]{2}\d", text)


def test_ties_and_limits_are_told(study, altered):
    results = altered(
        {"rank": 1, "significant": True},
        validated=True,
        matched_by=["charged"],
        survives_solvent=False,
        variants={"implicit solvent": {}},
    )
    text = " ".join(answer(results, study.settings))
    assert "and 5 more residues" in text and "cannot rank them" in text
    assert "the charged groups does as well" in text
    assert "in implicit solvent, the sets fail" in text


@pytest.mark.parametrize("quantity", ["probability", "observable"])
def test_the_words_follow_the_quantity(study, altered, quantity):
    text = " ".join(answer(altered(quantity=quantity), study.settings))
    assert quantity in text and "energ" not in text


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (28.449, 5.8, "28 ± 6"),
        (5.512, 1.63, "5.5 ± 1.6"),
        (-0.004, 0.3, "0.0 ± 0.3"),
        (-12345.6, 420, "−12,300 ± 400"),
        (0.25, float("nan"), "0.25"),
        (None, None, "–"),
    ],
)
def test_a_number_is_as_precise_as_its_error(value, error, text):
    assert with_error(value, error) == text


def test_a_turned_copy_is_superposed_and_the_ends_are_labelled(chignolin):
    atoms = chignolin[0]
    turned = np.roll(atoms.positions, 1, axis=1) + 20
    view = molecule_view(atoms, np.array([atoms.positions, turned]))
    first, second = (
        np.loadtxt([line[30:54] for line in text.splitlines()[:-1]]) for text in view["structures"]
    )
    np.testing.assert_allclose(first, second, atol=0.002)
    assert {"Gly1 (N-term.)", "Gly10 (C-term.)"} <= {label["text"] for label in view["labels"]}


def test_a_force_fields_marks_are_left_out_of_names(chignolin):
    atoms = chignolin[0].subset(chignolin[0].residues < 3)
    given = np.array(["NGLY", "TYR", "2MR"])[atoms.residues]
    assert residue_names(dataclasses.replace(atoms, residue_names=given)) == [
        "Gly1",
        "Tyr2",
        "2MR 3",
    ]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--enable-unsafe-swiftshader",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextlib.contextmanager
def visit(browser, path, width=720, **options):
    """The page, offline. An error in it, or a request to the network, fails the test."""
    problems = []
    with browser.new_context(
        viewport={"width": width, "height": 700}, offline=True, **options
    ) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
        page.goto(path.as_uri())
        yield page
    assert problems == []


# Tests share these two, since drawing a molecule without a graphics card takes seconds.
@pytest.fixture(scope="module")
def page(browser, report):
    with visit(browser, report) as page:
        yield page


@pytest.fixture(scope="module")
def phone(browser, finished):
    path = finished / "results/p/report.html"
    with visit(browser, path, width=390, has_touch=True, is_mobile=True) as page:
        yield page


def picture(page, figure):
    """What the figure's first canvas shows, on white."""
    address = page.locator(f"#figure-{figure} canvas").first.evaluate("each => each.toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image), int)


def camera(page, figure):
    canvas = page.locator(f"#figure-{figure} canvas").first
    return canvas.evaluate("canvas => canvas._3dmol_viewer.getView()")


def point_at(page, figure):
    page.locator(f"#figure-{figure} .molecule").hover()
    box = page.locator(f"#figure-{figure} .molecule").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def turn(page, figure):
    x, y = point_at(page, figure)
    page.mouse.down()
    page.mouse.move(x + 90, y + 40)
    page.mouse.up()


def test_the_whole_report_fits_a_phone(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    edges = phone.locator("td, img, canvas, select").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390
    assert phone.evaluate("[...document.images].every(image => image.naturalWidth)")


def test_a_finger_on_the_molecule_scrolls_the_page(phone):
    x, y = point_at(phone, "molecule")
    before, screen = phone.evaluate("scrollY"), phone.context.new_cdp_session(phone)
    for kind, rise in ("touchStart", 0), ("touchMove", 40), ("touchMove", 120):
        touch = {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]}
        screen.send("Input.dispatchTouchEvent", touch)
    phone.wait_for_function(f"scrollY > {before}")


def test_figures_are_numbered_and_link_to_their_files(phone, finished):
    folder = finished / "results/p"
    numbers = phone.locator("figure figcaption > b").all_inner_texts()
    assert numbers == [f"Figure {each + 1}." for each in range(phone.locator("figure").count())]
    links = phone.locator("figure").evaluate_all(
        "all => all.map(each => [...each.querySelectorAll('a')].map(a => a.getAttribute('href')))"
    )
    assert all(any(name.endswith((".tsv", ".json")) for name in names) for names in links)
    linked = {folder / name for names in links for name in names}
    assert all(path.is_file() for path in linked) and set(folder.glob("figures/*.svg")) < linked
    assert (folder / "report.html").stat().st_size < 10e6


def test_a_page_sent_alone_still_gives_its_files(page, study):
    for link, name in enumerate(["figures/effects.svg", "mappings/effects_residues.tsv"]):
        with page.expect_download() as download:
            page.locator("#figure-effects a").nth(link).click()
        assert download.value.path().read_bytes() == (study.results.folder / name).read_bytes()


def test_a_pdf_shows_the_molecules_and_cuts_no_figure(page):
    page.add_style_tag(content="figure::before {content: 'TOP'} figure::after {content: 'END'}")
    sheets = list(pypdfium2.PdfDocument(page.pdf(format="A5")))
    texts = [sheet.get_textpage().get_text_bounded() for sheet in sheets]
    assert all(re.fullmatch("(TOPEND)*", "".join(re.findall("TOP|END", text))) for text in texts)
    assert "".join(texts).count("TOP") == page.locator("figure").count()
    for figure in "molecule", "states":
        number = page.locator(f"#figure-{figure} figcaption b").inner_text()
        (sheet,) = (sheet for sheet, text in zip(sheets, texts, strict=True) if number in text)
        images = sheet.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        # Labels alone come in 256 greys at most.
        assert max(len(each.get_bitmap().to_pil().getcolors(10**6)) for each in images) > 500


def test_the_wheel_scrolls_the_page_and_the_view_can_be_reset(page):
    first = camera(page, "molecule")
    point_at(page, "molecule")
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 80)
    page.wait_for_function(f"scrollY > {before}")
    assert camera(page, "molecule") == first

    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    turn(page, "molecule")
    *_, distance, tilt, _, _, _ = camera(page, "molecule")
    assert distance != first[3] and tilt != first[4]
    page.locator("#figure-molecule").get_by_text("Reset view").click()
    assert camera(page, "molecule") == pytest.approx(first, abs=0.01)


def test_states_are_overlaid_and_keep_the_camera(page):
    def shows_blue_and_orange():
        red, _, blue, _ = picture(page, "states").reshape(-1, 4).T
        return (blue - red > 60).mean() > 0.003, (red - blue > 60).mean() > 0.003

    assert shows_blue_and_orange() == (True, True)
    turn(page, "states")
    turned = camera(page, "states")
    page.locator("#figure-states").get_by_label("State 1").uncheck()
    assert shows_blue_and_orange() == (False, True) and camera(page, "states") == turned
    page.locator("#figure-states").get_by_label("State 1").check()


def test_a_chosen_frame_is_the_tables(page, study):
    figure, frames = page.locator("#figure-frames"), study.results.landscape.frames
    figure.locator("select").select_option("3")
    figure.locator("input").fill("7")
    row = frames[frames["run"] == 3].iloc[7]
    told = f"Simulation 3, frame 28 at 0.116 ns: state {row['state']:.0f}"  # by a stride of 4
    assert figure.locator("output").inner_text() == told

    figure.locator("select").select_option("")
    plane = figure.locator("canvas").first
    rows = []
    for x in 1, plane.bounding_box()["width"] - 1:
        plane.click(position={"x": x, "y": 150})
        rows.append(int(figure.locator("input").input_value()))
    left, right = frames["tica_1"][rows]
    assert left < frames["tica_1"].median() < right


def test_after_back_the_controls_agree_with_the_pictures(page, tmp_path):
    def scene(figure):
        values = page.locator(f"#figure-{figure} :is(select, input)").evaluate_all(
            "all => all.map(each => [each.value, each.checked])"
        )
        return values, picture(page, figure).tobytes()

    page.select_option("#figure-molecule select", "best")
    page.locator("#figure-states").get_by_label("State 2").uncheck()
    page.select_option("#figure-frames select", "2")
    before = {figure: scene(figure) for figure in ("molecule", "states", "frames")}
    (tmp_path / "other.html").write_text("Another page")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    for figure, old in before.items():
        same_controls, same_picture = map(operator.eq, old, scene(figure))
        assert same_controls == same_picture, figure


def test_names_stay_text(browser, study, altered, tmp_path):
    name = "</script><img src=x>"
    results = altered()
    atoms = dataclasses.replace(results.atoms, residue_names=np.full(len(results.atoms), name))
    storage.save(results.folder / "prepared/protein.npz", atoms)
    text, _ = render(Results(results.folder, ["prepare", "mappings"]), study.settings)
    (tmp_path / "report.html").write_text(text)
    with visit(browser, tmp_path / "report.html", width=390) as page:
        assert name in page.inner_text("#answer") and not page.locator("img[src=x]").count()
        assert picture(page, "molecule").min() < 100
