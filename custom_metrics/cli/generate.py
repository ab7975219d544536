"""`final-answer generate`: write synthetic GraphWalks problems to a file."""

import json
from pathlib import Path

from custom_metrics.data.graphs import Graphs
from custom_metrics.messages import UsageError
from custom_metrics.storage import whole_or_not_at_all

GROUP_CHARS = 4_000_000  # in one Parquet row group, which a reader may hold whole


def generate(graphs: Graphs, count: int, output: Path) -> None:
    from tqdm import tqdm

    suffix = output.suffix.lower()
    if suffix not in (".jsonl", ".parquet"):
        raise UsageError(f"Cannot tell the format of {output}. End its name in .jsonl or .parquet.")
    rows = map(graphs.row, tqdm(range(count), unit=" problems", delay=2, leave=False))
    with whole_or_not_at_all(output) as draft:
        if suffix == ".jsonl":
            with draft.open("w", newline="\n") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
            return
        import pyarrow
        import pyarrow.parquet

        size = GROUP_CHARS // max(graphs.lengths)
        tables = (
            pyarrow.Table.from_pylist([next(rows) for _ in range(min(size, count - at))])
            for at in range(0, count, size)
        )
        first = next(tables)
        with pyarrow.parquet.ParquetWriter(draft, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
