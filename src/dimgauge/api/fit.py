"""`fit`: data in, a model out."""

from typing import Any

from dimgauge.api.dataset import Dataset, Plan
from dimgauge.api.model import Model
from dimgauge.api.options import Request
from dimgauge.api.prepare import open_rows
from dimgauge.core.spectrum import Cut


def fit(data: Any, *, components: int | None = None, whiten: bool = False, **options: Any) -> Model:
    request = Request.of(options)
    cut = Cut(request.tolerance, components, request.threshold)
    dataset = Dataset(open_rows(data, request, request.target), request, Plan(cut))
    return Model.of(dataset, dataset.projection(cut.count(dataset.spectrum)), whiten)
