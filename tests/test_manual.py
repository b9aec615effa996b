"""The manual says what the product does."""

import re

import nbformat
import yaml

from systems import ROOT

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_tutorial_runs_and_gives_what_it_says(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    page = (ROOT / "docs/tutorial.md").read_text()
    assert cells[1:] == re.findall(r"```python\n(.*?)\n```", page, re.DOTALL)
    (tmp_path / "config").symlink_to(ROOT / "config")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(cells), names := {})
    leading = names["residues"].nlargest(2, "effect")
    assert list(leading["residue"]) == ["10", "1"] and leading["significant"].all()
    assert list(leading["rank"]) == [1, 1]
    summary = names["summary"]
    assert summary.validated and 0.28 < summary.explained < 0.38 and "charged" in summary.matched_by
    assert (summary.driving_term, summary.survives_solvent) == ("electrostatic", False)
    assert names["comparison"].summary.differ is None and (tmp_path / "chignolin.html").exists()


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"


def test_every_config_key_is_in_the_manual():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    text = (ROOT / "docs/configuration.md").read_text()
    system = schema["$defs"]["system"]["properties"]
    sections = (
        system[name]["properties"] for name in ("energies", "surrogate", "explore", "landscape")
    )
    for key in [*schema["properties"], *system, *(key for each in sections for key in each)]:
        assert re.search(rf"[`.]{key}`", text), key
