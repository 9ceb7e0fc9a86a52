"""What the programs in examples/ must leave behind, as the `deltalake` package reads it."""

from pathlib import Path

from deltalake import DeltaTable

EXAMPLES = Path(__file__).parents[1] / "examples"
EVENT_COLUMNS = ["event_id", "user_id", "event_type", "event_time", "page_url"]


def check_created(folder):
    empty = DeltaTable(folder / "data/user_events").to_pyarrow_dataset().to_table()
    assert (empty.column_names, len(empty)) == (EVENT_COLUMNS, 0)
    table = DeltaTable(folder / "data/user_events_partitioned")
    assert table.metadata().partition_columns == ["event_date", "event_type"]
    rows = table.to_pyarrow_dataset().to_table().sort_by("event_id")
    assert rows.column_names == [*EVENT_COLUMNS, "event_date"]
    assert rows["event_date"].to_pylist() == ["2024-02-29", "2024-03-01", "2024-03-01"]
    assert rows["event_time"][1].as_py().isoformat() == "2024-03-01T10:00:00+00:00"


def check_converted(folder):
    for name, partitions in [("lake1", []), ("lake2", ["language"])]:
        table = DeltaTable(folder / "tmp" / name)
        assert [commit["operation"] for commit in table.history()] == ["CONVERT"]
        assert table.metadata().partition_columns == partitions
        assert table.to_pyarrow_dataset().to_table().sort_by("language").to_pydict() == {
            "language": ["English", "Hindi"],
            "num_speakers": ["1.5", "0.6"],
        }
