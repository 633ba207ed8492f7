import re
from pathlib import Path

from estimators import limits


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = dict(re.findall(r"^\| `([A-Z_]+)` \| (\S+) \|", page, re.MULTILINE))
    assert stated == {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}
