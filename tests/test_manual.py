import re
import shlex

import pytest
from support import ROOT, command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_readmes_commands_work(tmp_path):
    lines = re.findall(r"^edge-inspect (.*)", PAGES[0].read_text(), re.M)
    done = [command(*shlex.split(line), cwd=tmp_path) for line in lines]
    assert [each.returncode for each in done] == [0, 1, 0, 0]
    assert done[2].stdout.count("DEFECT") == 5
    assert (tmp_path / "roll.html").read_text().count("data:image/jpeg") == 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
