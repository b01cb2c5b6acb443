"""Rewrites the tables in a page from the output of `weft bench --json`.

A table follows a line `<!-- families NAME... -->`, which sums those up, or a line
`<!-- rows NAME [NAME-OPTION]... -->`, which lists a family's rows beside their ratios with each option.
A table whose families are not in the results stays as it is.
"""

import argparse
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from results import Family, Row, mean_ratio, read

TABLE = re.compile(r"(<!-- (families|rows) (.*) -->\n)(?:\|.*\n)*")


def table(heading: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rule = "|---" * len(heading) + "|\n"
    first, *rest = ("| " + " | ".join(cells) + " |\n" for cells in (heading, *lines))
    return first + rule + "".join(rest)


def time(us: float | None) -> str:
    return "refuses" if us is None else f"{us:.{2 if us < 10 else 1 if us < 1000 else 0}f}"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def floor_share(rows: Sequence[Row]) -> float | None:
    return statistics.geometric_mean(row.floor / row.weft for row in rows) if rows else None


def summary(families: dict[str, Family], names: Sequence[str]) -> str:
    def line(name: str) -> list[str]:
        listed, swept = families[name].listed, families[name].swept
        worst = min((row.default / row.weft for row in listed + swept if row.default), default=None)
        figures = mean_ratio(listed), floor_share(listed), mean_ratio(swept), floor_share(swept), worst
        return [name, *map(figure, figures)]

    heading = "Family", "Listed", "Share of the floor", "Swept", "Share of the floor", "Worst row"
    return table(heading, [line(name) for name in names])


def rows(families: dict[str, Family], names: Sequence[str]) -> str:
    def line(row: Row, *with_options: Row) -> list[str]:
        times = map(time, (row.weft, row.vendor, row.default, row.floor))
        ratios = (figure(each.ratio) for each in (row, *with_options))
        return [f"`{row.problem.removeprefix('matmul ')}`", row.solver.partition(":")[0], *times, *ratios]

    options = (name.removeprefix(f"{names[0]}-").capitalize() for name in names[1:])
    heading = "Problem", "Solver", "weft", "Vendor", "Default", "Floor", "Ratio", *options
    return table(
        heading, [line(*each) for each in zip(*(families[name].listed for name in names), strict=True)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("results", type=Path, nargs="+")
    options = parser.parse_args()
    families = read(options.results)

    def rewrite(found: re.Match[str]) -> str:
        names = found[3].split()
        if not families.keys() >= set(names):
            return found[0]
        return found[1] + (summary if found[2] == "families" else rows)(families, names)

    options.page.write_text(TABLE.sub(rewrite, options.page.read_text()))


if __name__ == "__main__":
    main()
