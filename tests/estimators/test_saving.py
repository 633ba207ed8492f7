import json
import os
import pickle
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

import estimators as est

RNG = np.random.default_rng(13)
SIGMA = RNG.uniform(0.5, 2, 300)
Y = RNG.choice([0.0, 3.0], 300) + SIGMA * RNG.normal(size=300)
MANY = RNG.normal(1, 2, 20_000)
AT = np.array([-3.0, 0.1, 2.0, 40.0])
RELEASED = Path(__file__).parent / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::estimators.ModelWarning")


class Pooled(est.PriorMethod):
    def estimate(self, sample):
        prior = est.GaussianMixture([1], [np.average(sample.y, weights=sample.weight)], [1])
        return est.PriorEstimate(prior, lambda: prior, lambda: ([prior], np.ones(1)), {"nodes": len(sample.y)})


FITS = {
    "default": lambda: est.fit(Y, SIGMA),
    "npmle": lambda: est.fit(Y, 1.0, est.Npmle(tolerance=1e-5)),
    "many rows": lambda: est.fit(MANY, 1.0, est.NormalPrior()),
    "df": lambda: est.fit(Y, SIGMA, df=5),
    "rounded": lambda: est.fit(2 * np.round(Y), 1.0, Pooled()),
}


def results(fit):
    return [
        *fit.posterior(AT, sigma=1.5).to_dict().values(),
        *fit.posterior(AT, sigma=0.7, null=1.0, level=0.5).to_dict().values(),
        *fit.band(AT, 2, sigma=1.0),
        fit.log_density(AT, sigma=1.0),
        fit.tail_probability(AT, sigma=1.0),
        fit.sample(AT, 3, sigma=1.0, rng=0),
        [fit.log_likelihood, fit.null_share()],
        repr(fit),
    ]


@pytest.fixture
def saved(tmp_path):
    est.fit(Y[:20], 1.0, Pooled()).save(tmp_path / "fit.json")
    return tmp_path / "fit.json"


@pytest.mark.parametrize("kind", FITS)
def test_a_copy_gives_the_same_bits_without_fitting(kind, tmp_path, monkeypatch):
    fit, path = FITS[kind](), tmp_path / "fit.json"
    fit.save(path)
    pickled = pickle.dumps(fit)
    for method in est.ModelAverage, est.Npmle, est.NormalPrior, Pooled:
        monkeypatch.setattr(method, "estimate", lambda *_: pytest.fail("fitted again"))
    for copy in est.load(path), pickle.loads(pickled):
        np.testing.assert_equal(results(copy), results(fit))
    est.load(path).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == path.read_bytes()


def test_no_row_is_kept(tmp_path):
    fit = est.fit(Y, SIGMA, Pooled(), df=4)
    fit.save(tmp_path / "fit.json")
    numbers = []
    json.loads((tmp_path / "fit.json").read_text(), parse_float=lambda text: numbers.append(float(text)))
    assert not np.isclose(np.append(Y, SIGMA)[:, None], numbers, rtol=1e-9, atol=0).any()
    assert not any(value.tobytes() in pickle.dumps(fit) for value in np.append(Y, SIGMA))


@pytest.mark.parametrize("method", [est.Kde(), est.Lanczos(step=0.3), est.Lanczos(Fraction(2, 3), digits=20)], ids=repr)
def test_the_papers_methods_are_saved_too(method, tmp_path):
    fit = est.fit(Y[:10], 1.0, method)
    fit.save(tmp_path / "fit.json")
    copy = est.load(tmp_path / "fit.json")
    assert (copy.method, copy.cumulants(0.5, 2).tolist()) == (method, fit.cumulants(0.5, 2).tolist())


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def no_room(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", no_room)
    with pytest.raises(OSError, match=r"fit\.json was not written"):
        est.fit(Y[:5], 1.0, Pooled()).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_an_editor_may_indent_the_file_and_mark_its_encoding(saved):
    expected = results(est.load(saved))
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_equal(results(est.load(saved)), expected)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged or cut short"),
        (lambda text: text.replace('"count":20', '"count":21'), "checksum does not match"),
        (lambda text: text.replace('"version":1', '"version":2'), "version 2, newer than the version 1"),
        (lambda text: text.replace('"version":1', '"version":"one"'), "damaged"),
        (lambda text: text.replace('"sha256"', '"sum"'), "damaged"),
        (lambda _: "", "not a saved fit"),
        (lambda _: "[1, 2]", "not a saved fit"),
        (lambda _: "y,se\n1,2\n", "not a saved fit"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(saved, spoil, cause):
    saved.write_text(spoil(saved.read_text()))
    with pytest.raises(ValueError, match=rf"cannot load .*fit\.json: .*{cause}"):
        est.load(saved)


def test_a_file_of_format_1_still_loads():
    """Its prior is N(2, 1), and its sigma is 1."""
    fit = est.load(RELEASED / "format_1.json")
    posterior = fit.posterior(4.0, 2)
    np.testing.assert_allclose([*posterior.cumulants, posterior.upper], [3, 0.5, 3 + 1.959963984540054 * 0.5**0.5])
    assert 0 < posterior.s_value <= posterior.false_sign_rate < 0.01
    assert str(fit).startswith("Pooled fit to 3 observations")


@pytest.mark.parametrize("name", ANSWERS)
def test_a_pickle_of_the_first_release_gives_its_answers_and_can_be_saved(name, tmp_path):
    recorded, at = ANSWERS[name], [-1.0, 0.5, 3.0]
    fit = est.load(RELEASED / f"{name}.pickle")
    assert (type(fit).__name__, type(fit.method).__name__) == (recorded["class"], recorded["method"])
    fit.save(tmp_path / "fit.json")
    noise = {"sigma": 1.0} if isinstance(fit, est.PriorFit) else {}
    for copy in fit, est.load(tmp_path / "fit.json"):
        with mpmath.workdps(20):
            found = [*copy.cumulants(at, 3, **noise).ravel(), *copy.log_density(at, **noise)]
            gap = max(abs(value - mpmath.mpf(text)) for value, text in zip(found, recorded["answers"], strict=True))
        assert gap < (1e-19 if name == "precise" else 1e-12)  # The model is the same, and only the rounding may differ.
        if noise:
            posterior = copy.posterior(at, **noise)
            assert ((posterior.lower < posterior.mean) & (posterior.mean < posterior.upper)).all()


def test_a_pickle_that_names_anything_else_runs_nothing(tmp_path):
    class Foreign:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "fit.pickle").write_bytes(pickle.dumps(Foreign()))
    with pytest.raises(ValueError, match=r"names \w+\.mkdir, which is no part of a fit"):
        est.load(tmp_path / "fit.pickle")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["npmle", "precise"])
def test_a_pickle_that_is_cut_short_is_refused(name, tmp_path):
    content = (RELEASED / f"{name}.pickle").read_bytes()
    for size in range(1, len(content), 97):
        (tmp_path / "fit.pickle").write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"cannot load .*fit\.pickle"):
            est.load(tmp_path / "fit.pickle")
