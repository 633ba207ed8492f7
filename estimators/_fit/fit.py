"""The way in: data → Summary → method → fit."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from estimators._bayes.method import PriorMethod
from estimators._interface.fit import Fit
from estimators._interface.method import Method
from estimators._paper.lanczos import Lanczos
from estimators._summary.summary import Summary
from estimators.arguments import (
    is_dask_array,
    observations,
    observed,
    positive_number,
    require_in_scale,
    same_index,
    whole_number,
)

if TYPE_CHECKING:
    from estimators._bayes.fit import PriorFit
    from estimators._covariates.batch import Batch
    from estimators._covariates.fit import CovariateFit

Data: TypeAlias = ArrayLike | Iterator[ArrayLike] | Summary


@overload
def fit(
    y: Data,
    sigma: ArrayLike | None = None,
    method: PriorMethod | None = None,
    *,
    df: ArrayLike | None = None,
    covariates: None = None,
) -> "PriorFit": ...
@overload
def fit(
    y: ArrayLike, sigma: ArrayLike, method: PriorMethod | None = None, *, df: ArrayLike | None = None, covariates: Any
) -> "CovariateFit": ...
@overload
def fit(
    y: Data,
    sigma: ArrayLike | None = None,
    method: Method = ...,
    *,
    df: ArrayLike | None = None,
    covariates: Any = None,
) -> Fit: ...
def fit(
    y: Data,
    sigma: ArrayLike | None = None,
    method: Method | None = None,
    *,
    df: ArrayLike | None = None,
    covariates: Any = None,
) -> Fit:
    """Estimate the posterior of X from observations y = X + N(0, sigma²).

    `y` is a list, an array, a column, a Dask array, an iterator over batches, or a `Summary`. `sigma` is one number
    or one for each observation; a `Summary` holds its own. If the standard errors are estimates, `df` gives their
    degrees of freedom, in the same way. `covariates`, an array or a data frame with a row for each observation, lets
    the prior's location and scale depend on its columns. The default method is `ModelAverage()`.

    >>> import estimators as est
    >>> est.fit([-3.0, 3.0], 1.0, est.NormalPrior()).cumulants(4.5, order=2).round(4)
    array([4.    , 0.8889])
    """
    method = _checked(method, df)
    same_index(y=y, sigma=sigma, df=df)
    if covariates is not None:
        from estimators._covariates.passes import fit_source
        from estimators._fit.sources import source_of_arrays

        prior_method = _for_covariates(method)
        return fit_source(source_of_arrays(y, sigma, df, covariates, prior_method), prior_method)
    if isinstance(y, Summary):
        if sigma is not None and not np.array_equal(sigma, np.asarray(y.sigma)):
            raise ValueError("the Summary holds a different sigma of its own; leave sigma out")
        if df is not None and not np.array_equal(df, np.asarray(y.df)):
            raise ValueError("the Summary was made with a different df, or none; pass df to summarize instead")
        summary = y
    elif sigma is None:
        raise TypeError("sigma is missing; pass the noise's standard deviation, as one number or one for each row")
    elif isinstance(y, Iterator) or is_dask_array(y):
        summary = summarize(y, sigma, method, df=df)
    elif isinstance(method, Lanczos) and method.digits is not None:
        from estimators._paper.precise import PreciseFit

        return PreciseFit(method, y, sigma)
    else:
        values = observations(y)
        summary = summarize(values, sigma, method, total=len(values), df=df)
    _check_usable(summary, method)
    return method.fit(summary)


def fit_batches(
    batches: "Callable[[], Iterable[Batch]] | Iterable[Batch]", method: PriorMethod | None = None
) -> "CovariateFit":
    """Fit with covariates, holding one `Batch` of rows at a time.

    The rows are read twice, so `batches` is a function that starts them afresh, or a collection such as a list. The
    result is that of `fit` on all the rows, wherever the batches end.
    """
    from estimators._covariates.passes import fit_source
    from estimators._fit.sources import source_of_batches

    prior_method = _for_covariates(_checked(method, None))
    return fit_source(source_of_batches(batches, prior_method), prior_method)


def summarize(
    y: ArrayLike | Iterator[ArrayLike],
    sigma: ArrayLike,
    method: Method | None = None,
    *,
    total: int | None = None,
    df: ArrayLike | None = None,
) -> Summary:
    """Reduce one batch to a `Summary` for `method`. Add the summaries of all batches, and pass the sum to `fit`.

    `total` is the number of rows in all batches together. Knowing it lets `Kde` and `Lanczos` use wider bins.

    >>> summarize([0.0, 1.0], 1.0) + summarize([1.0, 2.0], 1.0)
    Summary(4 rows in 3 bins, sigma 1)
    """
    method = _checked(method, df)
    same_index(y=y, sigma=sigma, df=df)
    if total is not None:
        total = whole_number("total", total, least=0, most=np.iinfo(np.int64).max)
    if is_dask_array(y):
        from estimators._fit.chunks import summarize_chunks

        return summarize_chunks(y, sigma, method, total, df)
    if isinstance(y, Iterator):
        sigma = positive_number("sigma, for an iterator over batches,", sigma)
        if df is not None and np.ndim(df):
            raise TypeError("df has several values; for an iterator over batches, pass one number")
        parts = (summarize(batch, sigma, method, total=total, df=df) for batch in y)
        return sum(parts, summarize([], sigma, method, total=total, df=df))
    values = observations(y)
    noise = method.checked_sigma(sigma, len(values))
    widest_bin = method.widest_bin(noise if isinstance(noise, float) else 1.0, total)
    return Summary.of(observed("y", values, noise), noise, widest_bin, df)


def _checked(method: object, df: object) -> Method:
    if method is None:
        from estimators._bayes.average import ModelAverage

        return ModelAverage()
    if not isinstance(method, Method):
        raise TypeError(
            f"method is {method!r}; pass an instance: ModelAverage(), Npmle(), NormalPrior(), Kde() or Lanczos()"
        )
    if df is not None and not isinstance(method, PriorMethod):
        raise ValueError(f"{type(method).__name__} assumes normal noise, so it takes no df; use the default method")
    return method


def _for_covariates(method: Method) -> PriorMethod:
    if not isinstance(method, PriorMethod):
        raise ValueError(f"{type(method).__name__} fits no prior, so it takes no covariates; use the default method")
    return method


def _check_usable(summary: Summary, method: Method) -> None:
    _checked(method, summary.df)
    if not summary.count:
        raise ValueError("y is empty; pass at least one observation")
    if not summary.extremes:
        raise ValueError("every sigma is 0 or inf, and such rows say nothing about the prior; include noisy rows")
    if isinstance(method, PriorMethod):
        require_in_scale(max(summary.extremes, key=abs))
    if summary.sigma is None and not isinstance(method, PriorMethod):
        raise method.several_sigmas("the Summary has one for each row")
    widest = method.widest_bin(summary.sigma or 1.0, summary.count)
    if summary.width > widest:
        raise ValueError(
            f"the Summary's bins are {summary.width:g} wide, but {method!r} needs at most {widest:g}; "
            "pass this method to summarize, with the right total or none"
        )
