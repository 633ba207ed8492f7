"""Estimation and information in Gaussian noise: named results."""

from . import claim

POSITION = 50

GUO_WU_SHAMAI_VERDU = "Guo, Wu, Shamai and Verdú"
LOG_CONCAVE = "kappa_2 <= s"
GU_SELLKE = (
    "discrete([-8.8, -7.8, -6.8, -5.8, -4.8, -3.8, -2.8, -1.8, 0, 1.8, 2.8, 3.8, 4.8, 5.8, 6.8, 7.8, 8.8], "
    "[8, 65, 271, 701, 1202, 1375, 992, 375, 24, 375, 992, 1375, 1202, 701, 271, 65, 8])"
)

heat_equation = claim(
    "heat-equation",
    "D(f, s) == D(f, y, 2)/2",
    about="The heat equation: more noise diffuses the density of Y.",
    faults=["D(f, s) == D(f, y, 2)", "D(f, sigma) == D(f, y, 2)/2"],
)
i_mmse = claim(
    "i-mmse",
    "D(information, snr) == mmse/2",
    about="The I-MMSE relation of Guo, Shamai and Verdú: information grows at half the rate of the error.",
    faults=["D(information, snr) == mmse"],
)
de_bruijn = claim(
    "de-bruijn",
    "D(entropy, s) == fisher/2",
    about="De Bruijn's identity: noise raises the entropy at half the rate of the Fisher information.",
    faults=["D(entropy, sigma) == fisher/2"],
)
mmse_slope = claim(
    "mmse-first-derivative",
    "D(mmse, snr) == -E(kappa_2**2)",
    about=f"The slope of the mmse, by {GUO_WU_SHAMAI_VERDU}.",
    faults={"the form for a normal prior": "D(mmse, snr) == -mmse**2"},
)
mmse_curvature = claim(
    "mmse-second-derivative",
    "D(mmse, snr, 2) == E(2*kappa_2**3 - kappa_3**2)",
    about=f"The second derivative of the mmse, by {GUO_WU_SHAMAI_VERDU}.",
    faults={"the skewness left out": "D(mmse, snr, 2) == 2*E(kappa_2**3)"},
)
mmse_third = claim(
    "mmse-third-derivative",
    "D(mmse, snr, 3) == E(12*kappa_2*kappa_3**2 - 6*kappa_2**4 - kappa_4**2)",
    about=f"The third derivative of the mmse, by {GUO_WU_SHAMAI_VERDU}.",
    faults={"κ_4 left out": "D(mmse, snr, 3) == E(12*kappa_2*kappa_3**2 - 6*kappa_2**4)"},
)
nishimori = claim(
    "nishimori",
    "E(X*kappa_1) == E(kappa_1**2)",
    about="Nishimori's identity: against a function of Y, the signal can be swapped for its posterior mean.",
    faults={"y for the posterior mean": "E(X*y) == E(y**2)"},
)
stein = claim(
    "stein-risk-estimate",
    "E((y**3 - X)**2) == E((y**3 - y)**2 + 6*s*y**2) - s",
    about="Stein's unbiased estimate of risk, for the estimator y³.",
    faults={"the divergence left out": "E((y**3 - X)**2) == E((y**3 - y)**2) - s"},
)
total_variance = claim(
    "total-variance",
    "variance == mmse + E(kappa_1**2) - E(kappa_1)**2",
    about="The law of total variance: what Y explains and what it leaves add up.",
    faults={"the mean left in": "variance == mmse + E(kappa_1**2)"},
)
pearson = claim(
    "pearson-inequality",
    "kappa_3**2 <= kappa_2*kappa_4 + 2*kappa_2**3",
    about="Pearson's inequality: a posterior's kurtosis is at least its squared skewness plus 1.",
    faults=["kappa_3**2 <= kappa_2*kappa_4 + 1.99*kappa_2**3"],
)
cauchy_schwarz = claim(
    "cauchy-schwarz",
    "given(X**3)**2 <= given(X**2)*given(X**4)",
    about="The Cauchy–Schwarz inequality, for X and X² under the posterior.",
    faults=["given(X**3)**2 <= 0.99*given(X**2)*given(X**4)"],
)
lyapunov = claim(
    "lyapunov-inequality",
    "given((X - kappa_1)**4)**2 <= kappa_2*given((X - kappa_1)**6)",
    about="Lyapunov's inequality: absolute central moments are log-convex in their order, here at 2, 4 and 6.",
    faults=["given((X - kappa_1)**4)**2 <= 0.99*kappa_2*given((X - kappa_1)**6)"],
)
bhatia_davis = claim(
    "bhatia-davis",
    "kappa_2 <= 1 - kappa_1**2",
    assume="abs(X) <= 1",
    about="The Bhatia–Davis inequality: a bounded signal's posterior variance is small where its mean nears a bound.",
    faults={"a wider range of X": {"assume": "abs(X) <= 1.1"}},
)
stieltjes = claim(
    "stieltjes-condition",
    "kappa_1*kappa_3 >= kappa_2**2 - kappa_1**2*kappa_2",
    assume="X >= 0",
    about="Stieltjes' condition on the first three moments of a signal that is never negative, in cumulants.",
    faults={"any sign of X": {"assume": None}},
)
normal_is_hardest = claim(
    "normal-prior-is-hardest",
    "mmse <= variance*s/(variance + s)",
    about="Of all priors with one variance, the normal one has the largest mmse.",
    faults=["mmse <= 0.99*variance*s/(variance + s)"],
)
location_bound = claim(
    "cramer-rao-location",
    "fisher*(variance + s) >= 1",
    about="The Cramér–Rao bound for the location of Y.",
    faults={"the variance of X left out": "fisher*s >= 1"},
)
single_crossing = claim(
    "mmse-single-crossing",
    "D(mmse, snr) <= -mmse**2",
    about="The mmse falls at least as fast as a normal prior's of the same size, so the two cross at most once.",
    faults=["D(mmse, snr) <= -1.01*mmse**2"],
)
mmse_convex = claim(
    "mmse-is-convex",
    "D(mmse, snr, 2) >= 0",
    about="The mmse is convex in the snr, as it is for a normal prior.",
    expected="refuted",
    faults={"a counterexample to its being decreasing": "D(mmse, snr) <= 0"},
)
costa = claim(
    "costa-concavity",
    "D(exp(2*entropy), s, 2) <= 0",
    about="Costa's theorem: the entropy power is concave in the variance of the noise.",
    faults={"exp(3h) for exp(2h)": "D(exp(3*entropy), s, 2) <= 0"},
)
entropy_third = claim(
    "entropy-third-derivative",
    "D(entropy, s, 3) >= 0",
    about="Cheng and Geng's sign of the entropy's third derivative along the heat flow.",
    faults=["D(entropy, s, 3) <= 0"],
)
entropy_fourth = claim(
    "entropy-fourth-derivative",
    "D(entropy, s, 4) <= 0",
    about="Cheng and Geng's sign of the fourth derivative.",
    faults=["D(entropy, s, 4) >= 0"],
)
entropy_fifth = claim(
    "entropy-fifth-log-concave",
    "D(entropy, s, 5) >= 0",
    assume=LOG_CONCAVE,
    about="The sign of the fifth derivative when Y is log-concave, by Zhang, Anantharam and Geng.",
    faults=["D(entropy, s, 5) <= 0"],
)
entropy_sixth = claim(
    "entropy-sixth-log-concave",
    "D(entropy, s, 6) <= 0",
    assume=LOG_CONCAVE,
    about="The sign of the sixth derivative when Y is log-concave, by Jamal.",
    faults=["D(entropy, s, 6) >= 0"],
)
entropy_fifth_refuted = claim(
    "entropy-fifth-derivative",
    "D(entropy, s, 5) >= 0",
    prior=GU_SELLKE,
    sigma="0.82",
    about="Cheng and Geng's conjecture at the fifth derivative, on a prior after Gu and Sellke's counterexample.",
    expected="refuted",
    faults={"a counterexample at the third derivative": "D(entropy, s, 3) >= 0"},
)
