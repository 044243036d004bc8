from xml.etree import ElementTree

import hiermc
from hiermc.chain.html import as_html
from hiermc.chain.report import render
from hiermc.job import read_document
from tests.chain.records import make_record
from tests.runner.jobs import DISTANCES

NAME = "<script>$a$ & [red]b"


def parsed(html):
    return ElementTree.fromstring(f"<div>{html}</div>")


def test_names_notes_and_problems_stay_text():
    summary = make_record().summary
    figures = next(iter(summary["parameters"].values()))
    summary |= {"parameters": {NAME: figures}, "notes": [NAME], "problems": [NAME], "converged": False}
    page = parsed(as_html(render(summary)))
    assert page.find(".//td").text == NAME
    assert {NAME, f"Note: {NAME}"} <= {paragraph.text for paragraph in page.iter("p")}
    assert page.find(".//strong").text == "NOT CONVERGED"


def test_results_studies_and_checks_show_tables():
    job = read_document(DISTANCES).data | {"study": {"realisations": 1}}
    study = hiermc.study(job, set=["sources.simulate.n=10", "sampler={ess: 10, ensembles: 2}"], workers=1)
    shown = {"MAP": hiermc.Result(make_record()), "bias": study, "prior": hiermc.check(DISTANCES)}
    for heading, item in shown.items():
        assert heading in [cell.text for cell in parsed(item._repr_html_()).iter("th")]
