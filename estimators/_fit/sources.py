"""The rows of a fit with covariates, as something that can be read twice."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from estimators._bayes.method import PriorMethod
from estimators._covariates.batch import Batch, Records
from estimators._covariates.columns import named_columns
from estimators._covariates.passes import Source, total
from estimators._summary.summary import Summary
from estimators.arguments import counting_from, is_dask_array


def source_of_arrays(y: Any, sigma: Any, df: Any, covariates: Any, method: PriorMethod) -> Source:
    if isinstance(y, Summary | Iterator):
        raise TypeError("a fit with covariates reads the rows twice, so y must be an array; or use fit_batches")
    if sigma is None:
        raise TypeError("sigma is missing; pass the noise's standard deviation, as one number or one for each row")
    if is_dask_array(y):
        from estimators._covariates.chunks import Chunks

        return Chunks.of(y, sigma, df, named_columns(covariates), method)
    records = Records.of(Batch(y=y, sigma=sigma, df=df, covariates=covariates), method)
    return lambda work: work(records, 0)


def source_of_batches(batches: Callable[[], Iterable[Batch]] | Iterable[Batch], method: PriorMethod) -> Source:
    if isinstance(batches, Iterator):
        raise TypeError("batches can be read only once, and the fit needs two passes; pass a function that makes them")

    def results(work: Callable[[Records, int], Any]) -> Iterator[Any]:
        start = 0
        for batch in batches() if callable(batches) else batches:
            if not isinstance(batch, Batch):
                raise TypeError(f"a batch is a {type(batch).__name__}; pass Batch(y=…, sigma=…, covariates=…)")
            with counting_from(start):
                records = Records.of(batch, method)
            yield work(records, start)
            start += len(records)

    return lambda work: total(results(work))
