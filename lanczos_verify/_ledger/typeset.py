"""Text and formulas as HTML. Everything is escaped, so a claim's text cannot add markup."""

import html
import re
from collections.abc import Callable
from xml.etree import ElementTree

import sympy as sp

from .printing import drawing, latex

GROUP = r"\((?:[^()]|\([^()]*\))*\)"
LETTER = "[A-Za-zα-ω]"
SUBSCRIPT = rf"{GROUP}|[0-9]+|{LETTER}(?!{LETTER})"
SUPERSCRIPT = rf"[−-]?(?:{GROUP}|(?:[0-9]|[.,][0-9]|{LETTER})+)"
SCRIPT = re.compile(rf"(?<=[^\s_^])(?:_({SUBSCRIPT})|\^({SUPERSCRIPT}))")
TAKES_DERIVATIVES = ("f", "g", "m", "D_h")
"""After these, the brackets of ^(n) belong to the notation."""


def prose(text: str, escape: Callable[[str], str] = html.escape) -> str:
    """Escape plain text, and lower or raise what it writes as x_n or x^(n+1).

    >>> prose("h^(2j) f^(n) < κ_1")
    'h<sup>2j</sup> f<sup>(n)</sup> &lt; κ<sub>1</sub>'
    >>> prose("t_n² n^−0.02 in snake_case")
    't<sub>n</sub>² n<sup>−0.02</sup> in snake_case'
    """
    pieces, position = [], 0
    for match in SCRIPT.finditer(text):
        tag, script = ("sub", match[1]) if match[1] else ("sup", match[2])
        if script.startswith("(") and not (tag == "sup" and text.endswith(TAKES_DERIVATIVES, 0, match.start())):
            script = script[1:-1]
        pieces.append(f"{escape(text[position : match.start()])}<{tag}>{escape(script)}</{tag}>")
        position = match.end()
    return "".join(pieces) + escape(text[position:])


def mathml(formula: sp.Basic, display: str = "block") -> str:
    """Typeset a formula as MathML, which browsers draw without scripts."""
    from latex2mathml.converter import convert_to_element

    try:
        root = convert_to_element(latex(formula), display=display)
    except Exception:  # The converter's errors share no base class, and an odd symbol name can raise any of them.
        return f"<pre>{html.escape(drawing(formula))}</pre>"
    # The library's own serialiser unescapes its whole output, which would let a symbol's name become markup.
    for element in root.iter():
        element.text = html.unescape(element.text or "")
        for name in ("xmlns", "href", "style"):
            element.attrib.pop(name, None)
    return ElementTree.tostring(root, encoding="unicode", method="html")
