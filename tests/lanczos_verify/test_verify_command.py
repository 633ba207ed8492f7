"""`lanczos-verify verify`, and the forms in which results are shown."""

import json
import re
from html.parser import HTMLParser

import pytest
import sympy as sp
from click.testing import CliRunner

import lanczos_verify as lv
from lanczos_verify._cli import cli
from lanczos_verify.claims import _parallel as parallel
from lanczos_verify.claims._catalogue import built_in_claims

CLAIMS = """
import sympy as sp
from lanczos_verify.claims import claim

print("noise on standard output")
x = sp.Symbol("x")

@claim("square", "The square of [bold]x + 1[/bold].", evidence="proved", faults={"no cross term": {"cross": 0}})
def square(work, cross=CROSS):
    work.equal("Expand.", (x + 1) ** 2, x**2 + cross * x + 1)
"""


def verify(*arguments, width=80):
    return CliRunner().invoke(cli, ["verify", *map(str, arguments)], standalone_mode=False, env={"COLUMNS": str(width)})


def claims_file(folder, cross):
    path = folder / "mine.py"
    path.write_text(CLAIMS.replace("CROSS", str(cross)))
    return path


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]


def test_json_has_the_documented_fields():
    result = verify("tweedie", "lanczos-without-smoothness", "--json")
    claims = json.loads(result.stdout)["claims"]
    assert [(each["id"], each["outcome"], each["evidence"], each["faults_rejected"]) for each in claims] == [
        ("tweedie", "holds", "proved", 3),
        ("lanczos-without-smoothness", "refuted", "exact", 3),
    ]
    assert result.return_value == 0


def test_worker_processes_give_the_same_results(monkeypatch):
    few = {id: built_in_claims()[id] for id in ("lanczos-without-smoothness", "tweedie")}
    monkeypatch.setattr(parallel, "built_in_claims", lambda: few)
    text = verify().stdout
    assert re.search(r"lanczos-without-smoothness +refuted +exact +3/3.*tweedie +holds +proved +3/3", text, re.DOTALL)
    assert "Holds: 1. Refuted: 1. Undecided: 0. Planted faults rejected: 6 of 6." in text


def test_an_id_shows_its_steps_and_faults_within_the_width():
    text = verify("lanczos-kernel-moments", width=60).stdout
    assert re.search(r"1 · Rodrigues.*2 · A derivative.*✓ Tested.*rejected +the factor 2\^n left out", text, re.DOTALL)
    assert max(map(len, text.splitlines())) <= 60


def test_list_shows_every_topic():
    assert {"lanczos-constant", "tweedie", "theorem-1-as-printed"} <= set(verify("--list").stdout.split())


@pytest.mark.parametrize("width", [80, 150])
def test_own_claims_are_tabulated(tmp_path, width):
    result = verify("--claims", claims_file(tmp_path, 2), width=width)
    assert re.search(r"square +holds +proved \(author's label\) +1/1", result.stdout)
    assert "[bold]x + 1[/bold]" in result.stdout
    assert result.return_value == 0


def test_a_false_claim_exits_with_status_1_and_clean_json(command, tmp_path):
    process = command("verify", "--claims", claims_file(tmp_path, 3), "--json")
    assert process.returncode == 1
    assert json.loads(process.stdout)["claims"][0]["outcome"] == "refuted"


@pytest.mark.parametrize(
    ("arguments", "source", "message"),
    [
        (["nonsense"], "", "there is no claim 'nonsense'"),
        (["mine.py"], "", "pass it with --claims"),
        (["--claims", "mine.py"], "x = 1", "defines no claim"),
        (["--claims", "mine.py"], "\n1 / 0", "failed at line 2 with ZeroDivisionError"),
        (
            ["--claims", "mine.py"],
            "import lanczos_verify as lv\nlv.claim('a', 'mmse <= s')",
            "line 2 of mine.py has no name",
        ),
        (["--claims", "mine.py"], "def", "SyntaxError"),
        (["--claims", "mine.py"], "raise SystemExit(0)", "SystemExit"),
        (["--report", "mine.py"], "", "ends in .html"),
        (["--report", "nowhere/page.html"], "", "no folder nowhere"),
        (["--list", "--json"], "", "drop one of them"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, arguments, source, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(source)
    error = verify(*arguments).exception
    assert isinstance(error, ValueError)
    assert message in str(error)


def test_report_is_typeset_and_self_contained(tmp_path):
    path = tmp_path / "page.html"
    assert verify("lanczos-constant", "vector-tweedie", "--report", path).return_value == 0
    text = path.read_text(encoding="utf-8")
    page = Page(text)
    assert {"math", "mfrac", "mtable", "img"} <= set(page.tags)
    assert not {"script", "link", "pre"} & set(page.tags)
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert "\\" not in text, "a LaTeX command was left untranslated"


def test_a_claims_text_stays_text():
    text = "<script>x_(<b>)</script> $a$ [red]"

    def check(work, wrong=False):
        work.step(text, sp.Symbol(r"\text{<script>}"), sp.Symbol(r"\href{page}{x}"), sp.Symbol(r"\left(}"))
        work.table(text, [text], [[text]])
        work.require(text, not wrong)

    ledger = lv.verify(
        lv.Claim(id="mine", statement=text, check=check, faults={text: {"wrong": True}}, evidence="exact", scope=text)
    )
    page = Page(ledger.to_html())
    assert not {"script", "b"} & set(page.tags)
    assert all(address.startswith("#") for address in page.addresses)
    assert text in str(ledger[0])
    assert not re.search(r"<script|\$|\[", ledger._repr_markdown_())


def test_a_plot_that_fails_is_named():
    def check(work, wrong=False):
        work.require("true", not wrong)
        work.figure("My plot.", lambda axes: axes.plot([1, 2], [1]))

    ledger = lv.verify(lv.Claim(id="mine", statement="", check=check, faults={"a": {"wrong": True}}, evidence="exact"))
    with pytest.raises(ValueError, match=r"the plot 'My plot\.' failed with ValueError"):
        ledger.to_html()
