"""What every result has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Protocol

import pandas as pd

from rangerpdp.estimates import wording
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.io.files import PathLike
from rangerpdp.io.progress import waiting
from rangerpdp.results.files import TABLES, check_file, write_figure, write_tables


class Estimates(Protocol):
    """Arrays that know where they came from, and can be viewed as a table."""

    @property
    def provenance(self) -> Provenance: ...

    @property
    def table(self) -> pd.DataFrame: ...


class Drawable(ABC):
    """A notebook shows it as its plot, so adding to it adds to that plot."""

    @abstractmethod
    def plot(self) -> Any:
        """Draw the result."""

    @property
    @abstractmethod
    def data(self) -> pd.DataFrame:
        """The estimates, in long form."""

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The sheets of a workbook: "estimates", and whatever goes with them."""

    def save(self, path: PathLike, **options: Any) -> None:
        """Write the table or the figure, by the file's extension.

        A table is `.csv`, `.parquet` or `.xlsx`; a workbook also has sheets for observed values,
        rules, and what the numbers are. A figure is `.png`, `.svg`, `.pdf` or `.tiff`.

        Parameters
        ----------
        width, height : float, optional
            The figure's size, for which its text is laid out.
        units : {"in", "cm", "mm"}
        dpi : int, optional
            By default 300, and for a TIFF of up to 8 inches 600.
        **options
            Those of `plot`.
        """
        if check_file(path, options) in TABLES:
            with waiting("Writing the table"):
                write_tables(self.tables(), path)
        else:
            with waiting("Drawing"):
                write_figure(self.plot, path, **options)

    def __add__(self, addition: Any) -> Any:
        return self.plot() + addition

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.plot()._repr_mimebundle_(include, exclude)


class Result(Drawable):
    """A table of estimates.

    Attributes
    ----------
    data : DataFrame
        The estimates, in long form.
    scale, engine : str
    n_trees : int or None
    n_rows : int
        The number of rows averaged.
    seed : int or None
        None where no seed was given and nothing was random.
    """

    estimates: Estimates

    @property
    def data(self) -> pd.DataFrame:
        return self.estimates.table

    @property
    def provenance(self) -> Provenance:
        return self.estimates.provenance

    @property
    def scale(self) -> str:
        return self.provenance.output.scale

    @property
    def engine(self) -> str:
        return self.provenance.engine

    @property
    def n_trees(self) -> int | None:
        return self.provenance.output.n_trees

    @property
    def n_rows(self) -> int:
        return self.provenance.n_rows

    @property
    def seed(self) -> int | None:
        return self.provenance.seed

    @property
    @abstractmethod
    def title(self) -> str:
        """What the result is, in a few words."""

    def to_r(self) -> Any:
        """The table as an R `data.frame` (an rpy2 object), with categories as factors."""
        return table_to_r(self.data)

    def summary(self) -> str:
        """Two lines: what the result is, and how it was computed."""
        return f"{self.title}\n{wording.facts(self.provenance)}"

    def _remarks(self) -> list[str]:
        return list(self.provenance.notes)

    def heading(self) -> str:
        """The summary and any remarks: what is printed above the table."""
        return "\n".join([self.summary(), *self._remarks()])

    def tables(self) -> dict[str, pd.DataFrame]:
        about = self.heading().splitlines()
        return {
            "estimates": self.data,
            **self._more_tables(),
            "about": pd.DataFrame({"about": about}),
        }

    def _more_tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def __repr__(self) -> str:
        table = self.data.to_string(max_rows=6, index=False)
        return f"{self.heading()}\n{table}"


def table_to_r(table: pd.DataFrame) -> Any:
    """A table as an rpy2 data frame."""
    from rangerpdp.bridge.dataframes import frame_to_r
    from rangerpdp.bridge.session import expose

    return expose(frame_to_r(table, faithful=True))
