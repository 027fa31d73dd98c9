"""The fitted PCA that users hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dimgauge.api.dataset import Dataset
from dimgauge.core.arrays import Column, Floats
from dimgauge.core.projection import Projection
from dimgauge.core.records import Note
from dimgauge.core.spectrum import Spectrum

if TYPE_CHECKING:
    from dimgauge.methods.factors import Factors


@dataclass(frozen=True, eq=False)
class Model:
    """Principal components, with all that is needed to apply them to new rows."""

    projection: Projection
    spectrum: Spectrum
    columns: tuple[Column, ...]
    origin: Floats | None
    factors: "Factors | None"
    settings: Mapping[str, Any]
    left_out: Mapping[Column, str]
    notes: tuple[Note, ...]
    whiten: bool = False

    @staticmethod
    def of(dataset: Dataset, projection: Projection, whiten: bool = False, **settings: Any) -> "Model":
        """A model of `dataset`. `settings` say how `projection` was chosen."""
        rows, table = dataset.rows, dataset.rows.table
        return Model(
            projection,
            dataset.spectrum,
            table.columns,
            table.origin,
            rows.factors,
            {"rows": rows.source.rows, **dataset.settings, **settings},
            dataset.left_out,
            (*table.notes, *rows.notes),
            whiten,
        )

    @property
    def components(self) -> Floats:
        return self.projection.components

    @property
    def n_components(self) -> int:
        return len(self.components)

    def transform(self, data: Any) -> Any:
        return self.projection.transform(np.asarray(data))
