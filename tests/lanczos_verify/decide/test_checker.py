"""The checker rejects certificates that are damaged, and those that are forged to look right."""

import copy
from fractions import Fraction

import pytest

import lanczos_verify as lv
from lanczos_verify._decide.checker.check import Theorem, check
from lanczos_verify._decide.checker.values import Rejected


def squares(*terms, lemmas=(), multiplier=(), zeros=()):
    lemmas = [{"claim": claim, "proof": proof, "everywhere": everywhere} for claim, proof, everywhere in lemmas]
    return {"rule": "squares", "lemmas": lemmas, "multiplier": list(multiplier), "terms": terms, "zeros": list(zeros)}


def term(gram=(("1",),), mean=None, facts=(), basis=("1",)):
    return {"gram": [list(row) for row in gram], "factors": [{"mean": mean, "facts": list(facts), "basis": basis}]}


def moments(order, proof, lower=None):
    bound = lower and {"bound": lower[0], "proof": lower[1]}
    return {"rule": "moments", "order": order, "cuts": [], "atoms": [], "lower": bound, "upper": None, "proof": proof}


def flow(proof):
    return {"rule": "flow", "positive": [], "proof": proof}


def fact(text):
    return squares(term(facts=[text]))


MMSE_IS_NOT_NEGATIVE = squares(term([["1/2"]], "E", basis=["X - kappa_1"]))
# Each pair differs in the one thing that makes the second a wrong proof, most often of a false statement.
GENUINE_AND_FORGED = {
    "an indefinite matrix": [
        (Theorem(f"y**2 + {2 * k}*y + 1 >= 0"), squares(term([["1", str(k)], [str(k), "1"]], basis=["y", "1"])))
        for k in (1, 2)
    ],
    "a zero pivot with a row that is not zero": [
        (Theorem(f"{2 * k}*y + 1 >= 0"), squares(term([["0", str(k)], [str(k), "1"]], basis=["y", "1"])))
        for k in (0, 1)
    ],
    "a fact that was never assumed": [
        (Theorem("kappa_3 >= 0", assumed), fact("kappa_3")) for assumed in (("kappa_3 >= 0",), ("kappa_3 <= 0",))
    ],
    "a fact about one y inside an average": [
        (Theorem(f"E({name}) >= 0", (f"{name} >= 0",)), squares(term(mean="E", facts=[name])))
        for name in ("kappa_1", "y")
    ],
    "a lemma about one y claimed for every y": [
        (
            Theorem(f"E({name}) >= 0", (f"{name} >= 0",)),
            squares(term(mean="E", facts=[name]), lemmas=[(name, fact(name), True)]),
        )
        for name in ("kappa_1", "y")
    ],
    "a fixed y carried into an average": [
        (Theorem(statement, y="1"), squares(term(mean=mean, facts=["y"]), lemmas=[("y", squares(term()), mean == "E")]))
        for statement, mean in (("y >= 0", None), ("E(y) >= 0", "E"))
    ],
    "a multiplier that may be 0": [
        (
            Theorem("kappa_3 >= 0", (f"kappa_2 {sign} 0", "kappa_2*kappa_3 >= 0")),
            squares(term(facts=["kappa_2*kappa_3"]), multiplier=["kappa_2"]),
        )
        for sign in (">", ">=")
    ],
    "a square taken as positive": [(Theorem(f"y**2 {sign} 0"), squares(term(basis=["y"]))) for sign in (">=", ">")],
    "a square of something undefined": [
        (Theorem(f"{goal} >= 0"), squares(term(basis=[root])))
        for goal, root in (("kappa_3**2", "kappa_3"), ("kappa_3", "sqrt(kappa_3)"))
    ],
    "an inequality used as an equation": [
        (
            Theorem("kappa_3 == 0", (f"kappa_3 {sign} 0",)),
            {"rule": "identity", "zeros": [{"mean": None, "zero": "kappa_3", "times": "1"}]},
        )
        for sign in ("==", ">=")
    ],
    "a bound on X that was not assumed": [
        (Theorem("kappa_1 >= 0", assumed), moments(1, fact("z_1"), ("0", fact("X"))))
        for assumed in (("X >= 0",), ("X >= -1",))
    ],
    "a free parameter taken as positive": [
        (Theorem(f"kappa_{order} >= 0"), moments(2, fact(name))) for order, name in ((2, "b_1"), (1, "a_0"))
    ],
    "a flow from a negative start": [
        (Theorem(f"information >= {start}"), flow(MMSE_IS_NOT_NEGATIVE)) for start in (0, 1)
    ],
    "a fact at one σ followed to others": [
        (
            Theorem(f"{goal} >= 0", (f"{name} <= 1",)),
            flow(squares(term([["1/2"]], facts=[f"1 - {name}"]))),
        )
        for name, goal in (("variance", "snr*(1 - variance)/2"), ("mmse", "snr/2 - information"))
    ],
    "an assumption taken for a fact about the prior": [
        (
            Theorem("snr/2 - information >= 0", **{kind: ("mmse <= 1",)}),
            flow(squares(term([["1/2"]], facts=["1 - mmse"]))),
        )
        for kind in ("prior_facts", "assumptions")
    ],
    "the root of a square taken as what was squared": [
        (Theorem(f"sqrt(y**2) == {side}"), {"rule": "identity", "zeros": []}) for side in ("abs(y)", "y")
    ],
    "a negative constant": [(Theorem(f"pi >= {number}"), {"rule": "constant"}) for number in ("3.14", "3.15")],
    "squaring a negative side": [
        (
            Theorem(f"{side} >= 1"),
            {
                "rule": "increasing",
                "greater": side,
                "lesser": "1",
                "function": 2,
                "sign": squares(term([["2"]])),
                "proof": squares(term([["3"]])),
            },
        )
        for side in ("2", "-2")
    ],
}


@pytest.mark.parametrize("name", GENUINE_AND_FORGED)
def test_a_forged_proof_is_rejected_where_its_genuine_twin_passes(name):
    (theorem, genuine), (false_theorem, forged) = GENUINE_AND_FORGED[name]
    assert check(theorem, {0: genuine}).comparisons == 1
    with pytest.raises(Rejected) as rejection:
        check(false_theorem, {0: forged})
    assert "malformed" not in str(rejection.value)


def stored(statement, proof, assume=()):
    return lv.decide("1 > 0").to_dict() | {"statement": statement, "assume": assume, "certificate": [proof]}


@pytest.mark.parametrize(
    ("statement", "proof", "needed"),
    [
        # The first two are false at y = 0.
        ("D(y*abs(y), y) > 0", squares(term([["2"]], facts=["abs(y)"])), "y != 0,"),
        ("0*D((y*y**3)**(1/2), y) + y**4 > 0", fact("y**4"), "y**4 != 0,"),
        ("0*E(1/kappa_1) + kappa_1**2 > 0", squares(term(basis=["kappa_1"])), "kappa_1 != 0 at every y,"),
    ],
)
def test_what_a_proof_takes_for_granted_is_listed(statement, proof, needed):
    assert any(line.startswith(needed) for line in lv.check_verdict(stored(statement, proof)).assumes)


def test_a_range_of_y_cannot_pass_for_a_fact_at_every_y():
    with pytest.raises(ValueError, match="at every y"):
        lv.check_verdict(stored("E(y) >= 0", squares(term(mean="E", facts=["y"])), ["y + 0*kappa_1 >= 0"]))


def places(node, path=()):
    """Yield the path to every part of a certificate."""
    yield path, node
    for key, child in enumerate(node) if isinstance(node, list) else node.items() if isinstance(node, dict) else ():
        yield from places(child, (*path, key))


def with_part(certificate, path, value):
    changed = parent = copy.deepcopy(certificate)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return changed


@pytest.mark.parametrize(
    ("statement", "assume"),
    [
        ("D(entropy, s, 3) >= 0", None),
        ("fisher*(variance + s) >= 1", None),
        ("abs(kappa_3) <= 2*kappa_2", "abs(X) <= 1"),
        ("information <= log(1 + snr*variance)/2", None),
    ],
)
def test_any_damage_to_a_real_certificate_is_rejected(statement, assume):
    verdict = lv.decide(statement, assume, seconds=300)
    damaged = []
    for path, part in places(verdict.certificate):
        if len(path) > 2 and path[-3] == "gram":
            damaged.append((path, str(Fraction(part) + Fraction(1, 10**30))))
        elif len(path) > 1 and path[-2] in ("basis", "facts"):
            damaged.append((path, f"{part} + kappa_3"))
        elif path and path[-1] == "terms" and part:
            damaged.append((path, part[1:]))
        elif path and path[-1] in ("rule", "proof", "gram"):
            damaged.append((path, None))
    assert len(damaged) > 8
    for path, value in damaged:
        with pytest.raises(Rejected):
            check(verdict.question.theorem, dict(enumerate(with_part(verdict.certificate, path, value))))


def test_a_certificate_s_text_is_never_run(tmp_path):
    trap = tmp_path / "ran"
    with pytest.raises(Rejected):
        check(Theorem("y**2 >= 0"), {0: squares(term(basis=[f"open({str(trap)!r}, 'w')"]))})
    assert not trap.exists()
