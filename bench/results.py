"""Reads what `weft bench --json` prints."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

# The vendor is at the hardware's limit there, and the family is measured against its default.
AGAINST_DEFAULT = {"at-limit"}


@dataclass(frozen=True)
class Row:
    """Times are in microseconds, and None where they were not measured."""

    problem: str
    solver: str
    weft: float
    vendor: float | None
    default: float | None
    floor: float
    ratio: float | None


@dataclass
class Family:
    listed: list[Row] = field(default_factory=list)
    swept: list[Row] = field(default_factory=list)


def mean_ratio(rows: Iterable[Row]) -> float | None:
    ratios = [row.ratio for row in rows if row.ratio]
    return statistics.geometric_mean(ratios) if ratios else None


def add_line(families: dict[str, Family], line: str) -> None:
    found = json.loads(line)
    if found.get("candidate"):
        return
    if "error" in found:
        raise ValueError(f"{found['problem']} failed: {found['error']}")
    name, weft = found["family"], found["weft_us"]
    best, default = found["vendor_us"], found["vendor_default_us"]
    rival = default if name in AGAINST_DEFAULT else best
    if default and not rival:
        raise ValueError("it was measured with --quick, which leaves out the vendor's best")
    row = Row(
        found["problem"], found["solver"], weft, best, default, found["floor_us"], rival and rival / weft
    )
    family = families.setdefault(name, Family())
    (family.swept if found.get("swept") else family.listed).append(row)


def read(paths: Iterable[Path]) -> dict[str, Family]:
    """Ends the program with the file and line of anything that is no sound result."""
    families: dict[str, Family] = {}
    for path in paths:
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeError) as error:
            raise SystemExit(f"{path}: {error}") from error
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    add_line(families, line)
            except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
                raise SystemExit(f"{path}:{number}: this is not a row of `weft bench --json`") from error
            except ValueError as error:
                raise SystemExit(f"{path}:{number}: {error}") from error
    return families
