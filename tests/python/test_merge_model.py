"""Random merges against nested loops in Python, in memory and spilled; and their peak memory."""

import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

import silt

SCHEMA = pa.schema({"k": pa.int32(), "name": pa.string(), "part": pa.int64(), "v": pa.int64()})
K, NAME, PART, V = range(4)


def equal(a, b):
    return a is not None and a == b


# Each is SQL, and the same of a row of the table and a row of the source.
ONS = [
    ("t.k = s.k", lambda t, s: equal(t[K], s[K])),
    ("s.k <=> t.k", lambda t, s: t[K] == s[K]),
    ("t.name = s.name", lambda t, s: equal(t[NAME], s[NAME])),
    ("t.k = s.v", lambda t, s: equal(t[K], s[V])),
    ("t.k = s.k AND t.part <=> s.part", lambda t, s: equal(t[K], s[K]) and t[PART] == s[PART]),
    ("t.k = s.k AND t.part = 1", lambda t, s: equal(t[K], s[K]) and t[PART] == 1),
    ("t.k = s.k AND t.v < s.v", lambda t, s: equal(t[K], s[K]) and t[V] < s[V]),
    (
        "t.part = s.part AND t.v - s.v = 1",
        lambda t, s: equal(t[PART], s[PART]) and t[V] - s[V] == 1,
    ),
    ("t.v >= s.v AND t.v <= s.v AND s.part = 0", lambda t, s: t[V] == s[V] and s[PART] == 0),
]
OF_TARGET = [("t.v % 2 = 0", lambda t, s: t[V] % 2 == 0), ("t.part = 2", lambda t, s: t[PART] == 2)]
OF_SOURCE = [("s.v % 3 = 0", lambda t, s: s[V] % 3 == 0), ("s.part = 1", lambda t, s: s[PART] == 1)]
DELETE = ("DELETE", lambda t, s: None)
GROUPS = {
    "MATCHED": (
        [*OF_TARGET, *OF_SOURCE, ("t.v < s.v", lambda t, s: t[V] < s[V])],
        [
            DELETE,
            ("UPDATE SET *", lambda t, s: s),
            ("UPDATE SET v = t.v + s.v", lambda t, s: (*t[:V], t[V] + s[V])),
            ("UPDATE SET name = s.name, part = 0", lambda t, s: (t[K], s[NAME], 0, t[V])),
        ],
    ),
    "NOT MATCHED": (
        OF_SOURCE,
        [
            ("INSERT *", lambda t, s: s),
            ("INSERT (v, k) VALUES (s.v * 2, s.k)", lambda t, s: (s[K], None, None, s[V] * 2)),
        ],
    ),
    "NOT MATCHED BY SOURCE": (
        OF_TARGET,
        [DELETE, ("UPDATE SET name = 'alone'", lambda t, s: (t[K], "alone", *t[PART:]))],
    ),
}


def random_rows(chance, count, repeats):
    """The names are so long that 150 rows do not fit a join under the least memory limit."""
    draw = chance.choices if repeats else chance.sample
    keys, values = draw([None, *range(250)], k=count), draw(range(250), k=count)
    return [
        (key, None if key is None else f"{key:4000}", chance.choice([None, 0, 1, 2]), value)
        for key, value in zip(keys, values, strict=True)
    ]


def random_clauses(chance, group):
    conditions, actions = GROUPS[group]
    clauses = [
        (chance.choice(conditions), chance.choice(actions)) for _ in range(chance.randrange(3))
    ]
    return [*clauses, (None, chance.choice(actions))] if chance.random() < 0.5 else clauses


def model(target, source, on, clauses):
    """The rows afterwards and the change feed, or None if the merge must be refused."""
    partners = [[s for s in source if on(t, s)] for t in target]
    may_repeat = clauses["MATCHED"] == [(None, DELETE)] or not (
        clauses["MATCHED"] or clauses["NOT MATCHED BY SOURCE"]
    )
    if not may_repeat and any(len(found) > 1 for found in partners):
        return None
    matched = {s for found in partners for s in found}
    pairs = [
        *(
            ("MATCHED", t, found[0]) if found else ("NOT MATCHED BY SOURCE", t, None)
            for t, found in zip(target, partners, strict=True)
        ),
        *(("NOT MATCHED", None, s) for s in source if s not in matched),
    ]
    rows, feed = [], []
    for group, t, s in pairs:
        acts = [act for test, (_, act) in clauses[group] if test is None or test[1](t, s)]
        new = acts[0](t, s) if acts else t
        rows += [new] if new else []
        if acts and t and new:
            feed += [(*t, "update_preimage"), (*new, "update_postimage")]
        elif acts:
            feed.append((*t, "delete") if t else (*new, "insert"))
    return rows, feed


def as_table(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, r, strict=True)) for r in rows], SCHEMA)


def counted(stream):
    return Counter(tuple(row.values()) for row in pa.table(stream).to_pylist())


@pytest.fixture(params=[None, "1MB"])
def memory_limit(request):
    yield request.param
    silt.set_memory_limit(None)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(s, marks=pytest.mark.exhaustive) for s in range(6, 80))]
)
def test_random_merges_agree_with_nested_loops(tmp_path, memory_limit, seed):
    chance, session, root = random.Random(seed), silt.Session(), tmp_path / "t"
    properties = {
        "delta.enableChangeDataFeed": "true",
        "delta.enableDeletionVectors": str(seed % 2 == 0).lower(),
    }
    partition_by = "part" if seed % 3 == 0 else None
    table = silt.DeltaTable.create(
        root, SCHEMA, partition_by=partition_by, configuration=properties
    )
    target = []
    for on_sql, on in chance.sample(ONS, len(ONS)):
        added = random_rows(chance, 40, repeats=True)
        silt.write_deltalake(table, as_table(added), mode="append")
        target += added
        source = random_rows(chance, chance.choice([0, 3, 150, 150]), chance.random() < 0.2)
        session.register("s", as_table(source))
        clauses = {group: random_clauses(chance, group) for group in GROUPS}
        texts = [
            f"WHEN {group} {f'AND {test[0]}' if test else ''} THEN {action[0]}"
            for group in GROUPS
            for test, action in clauses[group]
        ]
        statement = f"MERGE INTO delta.`{root}` t USING s ON {on_sql} {' '.join(texts)}"
        expected = model(target, source, on, clauses)
        silt.set_memory_limit(memory_limit)
        if not texts or expected is None:
            with pytest.raises(silt.exceptions.DeltaError, match=r"MULTIPLE_SOURCE|MISSING_WHEN"):
                session.sql(statement)
            continue
        [result] = counted(session.sql(statement))
        silt.set_memory_limit(None)
        target, feed = expected
        kinds = Counter(change[-1] for change in feed)
        assert result[1:] == (kinds["update_preimage"], kinds["delete"], kinds["insert"]), statement
        before = table.version()
        table.update_incremental()
        assert counted(table.scan()) == Counter(target), statement
        assert table.version() == before + bool(feed)
        if feed:
            changes = table.load_cdf(before + 1, columns=[*SCHEMA.names, "_change_type"])
            assert counted(changes) == Counter(feed), statement


def peak_megabytes(command):
    """Of a process of its own. Its status is read while it runs, as `ru_maxrss` survives exec."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while True:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            try:
                assert process.wait(timeout=0.01) == 0
                return peak / 1024
            except subprocess.TimeoutExpired:
                continue


@pytest.mark.parametrize("vectors", ["false", pytest.param("true", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(
    ("limit", "most"), [(32, 56), pytest.param(256, 256, marks=pytest.mark.exhaustive)]
)
def test_tables_five_times_the_limit_merge_within_it(silt_command, limit, most, vectors):
    """The program and its fixed buffers show beside only a small limit."""
    count = 5 * limit * 2**20 // 200
    rows = "SELECT id, rpad(concat('{}', id), 188, id) AS text FROM range({}, {})"
    silt.sql(
        f"CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = {vectors}) AS "
        + rows.format("old", 0, count)
    )
    silt.sql("CREATE TABLE s AS " + rows.format("new", count // 4, count // 4 + count))
    merge = (
        "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND t.text != s.text THEN UPDATE SET * "
        "WHEN NOT MATCHED THEN INSERT *"
    )
    peak = peak_megabytes([silt_command, "sql", "--memory-limit", f"{limit}MB", merge])
    assert 0 < peak < most
    totals = (
        "SELECT count(*), sum(id), count(*) FILTER (WHERE text LIKE concat('new', id, '%')) FROM t"
    )
    total = count // 4 + count
    assert counted(silt.sql(totals)) == {(total, total * (total - 1) // 2, count): 1}
