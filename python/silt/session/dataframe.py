"""A DataFrame is the text of a query. Each step wraps it, and the planner flattens the result."""

from __future__ import annotations

import copy
import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from silt import _native
from silt._sql import quote_name
from silt._stream import Stream
from silt.session._show import show_text
from silt.session._values import batch_to_rows, clock_of, from_arrow_schema
from silt.session.column import Column, as_column, as_expression, col, expr, named, spread
from silt.session.errors import AnalysisException, TableWorkOnly, not_implemented, spark_errors
from silt.session.row import Row
from silt.session.types import StructType
from silt.session.writer import DataFrameWriter

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from silt.session.spark import SparkSession

_SHOWN_CHARACTERS = 20


class DataFrame(TableWorkOnly):
    """Names and types are checked at each step, and rows are read when they are asked for."""

    def __init__(self, spark: SparkSession, query: str, views: frozenset[object]) -> None:
        self.sparkSession = spark
        self._query = query
        self._views = views  # The query names these, which last as long as something holds them.
        self._alias = ""
        self._fields = self._rows().schema
        # A column keeps its identity for as long as steps pass it on unchanged.
        self._origins = {name.lower(): object() for name in self._fields.names}
        # The frame and the items that this one selects, if it does so row by row.
        self._projection: tuple[DataFrame, list[Column]] | None = None

    def _rows(self) -> Stream:
        with spark_errors():
            return self.sparkSession._session.sql(self._query)

    def _step(self, items: str = "*", clauses: str = "", made: Iterable[str] = ()) -> DataFrame:
        """`made` names the columns that the step computes."""
        query = f"SELECT {items} FROM ({self._query}) {self._alias} {clauses}"
        frame = DataFrame(self.sparkSession, query, self._views)
        frame._alias = self._alias
        kept = (self._origins.keys() & frame._origins.keys()) - {name.lower() for name in made}
        frame._origins.update({name: self._origins[name] for name in kept})
        return frame

    def _check_origins(self, columns: Iterable[Column]) -> None:
        own = set(self._origins.values())
        for column in columns:
            if not column._origins <= own:
                raise AnalysisException(
                    f"{column._sql} uses a column that this DataFrame has replaced, dropped or "
                    "never had; name the column with col()",
                    "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT",
                )

    def _select(self, items: list[Column], is_row_by_row: bool = False) -> DataFrame:
        self._check_origins(items)
        passed = {item._name.lower() for item in items if item._name and item._alias is None}
        has_star = any(item._sql == "*" for item in items)
        frame = self._step(
            ", ".join(item._item for item in items),
            made=() if has_star else self._origins.keys() - passed,
        )
        if is_row_by_row or all(item._name for item in items):
            frame._projection = self, items
        return frame

    def _clause(self, clause: str, columns: list[Column]) -> DataFrame:
        """As in Spark, WHERE and ORDER BY can use a column that an earlier step left out."""
        try:
            self._check_origins(columns)
            return self._step(clauses=clause)
        except AnalysisException as missing:
            if not self._projection or self._hides(columns):
                raise
            source, items = self._projection
            try:
                frame = source._clause(clause, columns)._select(items, is_row_by_row=True)
            except AnalysisException:
                raise missing from None
            frame._origins = self._origins
            return frame

    def _hides(self, columns: list[Column]) -> bool:
        """Whether `columns` may name a column that means another thing before the projection."""
        before = self._projection[0]._origins if self._projection else {}
        used = {origin for column in columns for origin in column._origins}
        text = " ".join(column._sql for column in columns).lower()
        return any(
            name in text and before[name] is not origin and before[name] not in used
            for name, origin in self._origins.items()
            if name in before
        )

    # Description

    @property
    def schema(self) -> StructType:
        return from_arrow_schema(self._fields)

    @property
    def columns(self) -> list[str]:
        return list(self._fields.names)

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self.schema]

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level))

    def explain(self) -> None:
        print(
            *(row[0] for row in self.sparkSession.sql(f"EXPLAIN {self._query}").collect()), sep="\n"
        )

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, Column):
            return self.where(item)
        if isinstance(item, (list, tuple)):
            return self.select(*item)
        column = named(self.columns[item]) if isinstance(item, int) else col(item)
        origin = self._origins.get((column._name or "").lower())
        if origin is None:
            self.select(column)
            return column
        return dataclasses.replace(column, _origins=frozenset([origin]))

    def __getattr__(self, name: str) -> Column:
        if "_fields" not in vars(self) or name not in self._fields.names:
            self._missing(name)
        column: Column = self[quote_name(name)]
        return column

    # Steps

    def select(self, *cols: Any) -> DataFrame:
        return self._select([as_column(item) for item in spread(cols)])

    def selectExpr(self, *expressions: Any) -> DataFrame:
        return self._select([expr(text) for text in spread(expressions)])

    def where(self, condition: Column | str) -> DataFrame:
        test = as_expression(condition)
        return self._clause(f"WHERE {test._sql}", [test])

    filter = where

    def orderBy(self, *cols: Any, ascending: bool | list[bool] = True) -> DataFrame:
        keys = [as_column(key) for key in spread(cols)]
        rising = ascending if isinstance(ascending, list) else [ascending] * len(keys)
        keys = [key if rises else key.desc() for key, rises in zip(keys, rising, strict=True)]
        return self._clause(f"ORDER BY {', '.join(f'{k._sql} {k._order}' for k in keys)}", keys)

    sort = orderBy

    def limit(self, num: int) -> DataFrame:
        return self._step(clauses=f"LIMIT {operator.index(num)}")

    def distinct(self) -> DataFrame:
        return self._step("DISTINCT *")

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        new = {name.lower(): as_column(value).alias(name) for name, value in colsMap.items()}
        items = [new.pop(name.lower(), named(name)) for name in self.columns]
        return self._select([*items, *new.values()], is_row_by_row=True)

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        return self.toDF(*(new if n.lower() == existing.lower() else n for n in self.columns))

    def toDF(self, *cols: str) -> DataFrame:
        names = ", ".join(map(quote_name, cols))
        query = f"SELECT * FROM ({self._query}) AS renamed({names})"
        frame = DataFrame(self.sparkSession, query, self._views)
        frame._alias = self._alias
        kept = (old.lower() for old, new in zip(self.columns, cols, strict=True) if old == new)
        frame._origins.update({name: self._origins[name] for name in kept})
        return frame

    def drop(self, *cols: Column | str) -> DataFrame:
        gone = {(item if isinstance(item, str) else item._name or "").lower() for item in cols}
        return self._select([named(name) for name in self.columns if name.lower() not in gone])

    def union(self, other: DataFrame) -> DataFrame:
        query = f"SELECT * FROM ({self._query}) UNION ALL SELECT * FROM ({other._query})"
        frame = DataFrame(self.sparkSession, query, self._views | other._views)
        frame._origins = self._origins
        return frame

    unionAll = union

    def alias(self, alias: str) -> DataFrame:
        frame = copy.copy(self)
        frame._alias = f"AS {quote_name(alias)}"
        return frame

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        return func(self, *args, **kwargs)

    def coalesce(self, numPartitions: int) -> DataFrame:
        """A frame is always one partition."""
        return self

    def repartition(self, numPartitions: object, *cols: object) -> DataFrame:
        if type(numPartitions) is not int or numPartitions != 1:
            not_implemented("repartition into more than one partition")
        return self

    # Rows

    def count(self) -> int:
        return int(self._step("count(*)").collect()[0][0])

    def isEmpty(self) -> bool:
        return self.limit(1).count() == 0

    def toLocalIterator(self) -> Iterator[Row]:
        clock = clock_of(self.sparkSession._session.time_zone)
        with spark_errors():
            for batch in self._rows():
                yield from batch_to_rows(batch, clock)

    def collect(self) -> list[Row]:
        return list(self.toLocalIterator())

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def head(self, n: int | None = None) -> Any:
        return self.first() if n is None else self.take(n)

    def toArrow(self) -> pa.Table:
        with spark_errors():
            return self._rows().read_all()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows().__arrow_c_stream__()

    def toPandas(self) -> pd.DataFrame:
        """Timestamps are naive, on the session's clock."""
        frame = self.toArrow().to_pandas(maps_as_pydicts="strict")
        clock = clock_of(self.sparkSession._session.time_zone)
        for place, kind in enumerate(frame.dtypes):
            if getattr(kind, "tz", None):
                frame.isetitem(
                    place, frame.iloc[:, place].dt.tz_convert(clock).dt.tz_localize(None)
                )
        return frame

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        most = max(n, 0)
        rows = self.limit(most + 1).toArrow().__arrow_c_stream__()
        with spark_errors():
            texts = Stream(_native.rows_as_text(rows, self.sparkSession._session.time_zone))
            cells = [row for batch in texts for row in batch_to_rows(batch, clock_of("UTC"))]
        cut = _SHOWN_CHARACTERS if truncate is True else int(truncate)
        print(show_text(self.columns, cells, most, cut, vertical))

    # Keeping rows

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self)

    def createOrReplaceTempView(self, name: str) -> None:
        with spark_errors():
            _native.session_keep(self.sparkSession._session._session, _view_name(name), self._query)

    def createTempView(self, name: str) -> None:
        # This statement fails if the name is taken.
        self.sparkSession.sql(f"CREATE TEMP VIEW {quote_name(_view_name(name))} AS SELECT 1")
        self.createOrReplaceTempView(name)


def _view_name(name: str) -> str:
    single = col(name)._name
    if single is None:
        raise AnalysisException(
            f"the name {name!r} has several parts; give a temporary view a single one",
            "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
        )
    return single
