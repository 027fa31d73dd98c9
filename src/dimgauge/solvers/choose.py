"""Which solver suits a job."""

from typing import Literal, TypeAlias

from dimgauge.core.arrays import Floats
from dimgauge.core.memory import require_memory
from dimgauge.core.moments import Moments
from dimgauge.core.scaling import Scaling
from dimgauge.core.source import Source
from dimgauge.core.spectrum import Cut
from dimgauge.solvers.covariance import solve_covariance
from dimgauge.solvers.decomposition import Decomposition
from dimgauge.solvers.gram import solve_gram

Solver: TypeAlias = Literal["covariance", "gram"]


def choose_solver(rows: int, width: int, sparse: bool, cut: Cut, whole: bool) -> Solver:
    """`whole` says that the caller has a use for every eigenvalue, not only those before `cut`."""
    side = min(rows, width)
    needed = 5 * side**2 + (rows * width if rows <= width else 0)
    require_memory(needed, f"A table of {rows:,} rows and {width:,} columns", "use fewer columns")
    return "covariance" if rows > width else "gram"


def solve(
    solver: Solver,
    source: Source,
    moments: Moments,
    scaling: Scaling,
    *,
    cut: Cut,
    seed: int,
    vectors: bool = True,
    hidden: Floats | None = None,
) -> Decomposition:
    """`moments` are full for the covariance solver, and diagonal for the others."""
    if solver == "covariance":
        return solve_covariance(source, moments, scaling, vectors, hidden)
    return solve_gram(source.whole(), moments, scaling, source.precision, vectors)
