"""Every example in the README and docs/ runs, in the order of its page, in a folder that holds only configs/."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from hiermc.cli import main
from hiermc.job import load_job
from tests.runner.jobs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^|&& \.venv/bin/)(hiermc .*)", re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, text in FENCE.findall(page.read_text()):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "yaml":
            Path("job.yaml").write_text(text)
            load_job("job.yaml")
        elif language == "sh":
            for line in COMMAND.findall(text):
                monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
                with pytest.raises(SystemExit) as stop:
                    main()
                assert not stop.value.code, line


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", FENCE.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("job", sorted(ROOT.glob("configs/*.yaml")), ids=lambda job: job.name)
def test_every_config_loads(job):
    assert load_job(job).model.truth
