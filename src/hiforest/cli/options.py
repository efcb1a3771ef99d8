"""Options that mean the same in every command."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_type_hints

from typer import Argument, BadParameter, Option

from hiforest.tables.options import ReadOptions

if TYPE_CHECKING:
    from hiforest.model.settings import Settings


@dataclasses.dataclass(frozen=True)
class FitOptions:
    label: str | None = None
    normal: list[str] = dataclasses.field(default_factory=list)
    by: str | None = None
    contamination: str = "auto"
    novelty: bool = False
    scoring: Literal["robust", "paper", "plain"] = "robust"
    trees: int = 100
    seed: int = 0
    jobs: int = -1

    @property
    def share(self) -> float | None:
        """The contamination as a number, if one was given."""
        if self.contamination.lower() == "auto":
            return None
        return parse_share(self.contamination, "--contamination", most=0.5)

    def settings(self) -> "Settings":
        from hiforest.model.settings import Settings

        if self.normal and not self.label:
            raise ValueError("--normal names values of the --label column; say which column that is")
        if not self.jobs:
            raise ValueError("--jobs cannot be 0: give 1 for one thread, or -1 for one for each core")
        settings = Settings(
            scoring=self.scoring,
            n_estimators=self.trees,
            contamination="auto" if self.share is None else self.share,
            novelty=self.novelty,
            seed=self.seed,
        )
        settings.check()
        return settings


def parse_share(text: str, option: str, most: float) -> float:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1.0
    if not 0 <= share <= most:
        raise ValueError(f"{option} takes a share from 0 to {most:g}, such as 0.01 or 1%, not {text!r}")
    return share


def _false_alarm_rate(text: object) -> float:
    try:
        return parse_share(str(text), "it", most=1)
    except ValueError as error:
        raise BadParameter(str(error)) from None


def _page(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm", ""):
        raise BadParameter(f"the report is a web page, so name it {path.stem}.html")
    return path


_GROUP_OPTIONS = {
    "ignore": Option(metavar="COLUMNS", help="Leave these (a,b) out of the model; they stay in the output."),
    "categorical": Option(metavar="COLUMNS", help="Read these as categories, such as integer codes."),
    "numeric": Option(metavar="COLUMNS", help="Read these as numbers, though they look like IDs or codes."),
    "missing": Option(metavar="[COLUMN=]VALUE", help="A value that means missing, such as -999. Can be repeated."),
    "encoding": Option(metavar="NAME", help="The encoding of a text file, such as cp1252."),
    "separator": Option(metavar="CHARACTER", help="What divides cells: a character, 'tab' or 'space'."),
    "header_row": Option(metavar="N", min=0, help="The line or row with the names, from 1; 0 if there is none."),
    "sheet": Option(metavar="NAME", help="Which sheet of a workbook to read."),
    "decimal": Option(help="The decimal mark, where a number such as 1.234 reads both ways."),
    "date_order": Option(help="Where a date such as 01/02/2024 reads both ways."),
    "label": Option(metavar="COLUMN", help="Marks known anomalies, with 1, yes or their kind. Never a feature."),
    "normal": Option(metavar="VALUES", help="The labels of normal rows, if not empty, 0, no, normal or benign."),
    "by": Option(metavar="COLUMN", help="Fit one model for each value of this column."),
    "contamination": Option(
        metavar="SHARE", help="The share of rows to flag, such as 0.01 or 1%; auto follows the data."
    ),
    "novelty": Option("--novelty", help="The rows (other than those labelled) are known to be normal."),
    "scoring": Option(help="Our score, the paper's, or a plain isolation forest's."),
    "trees": Option(metavar="N", min=1, max=100_000, help="The number of trees."),
    "seed": Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result."),
    "jobs": Option(metavar="N", help="The number of threads; -1 is one for each core."),
}

Input = Annotated[
    Path,
    Argument(
        metavar="INPUT",
        help="CSV, TSV or JSON lines (also gzipped), Parquet (also a folder), xlsx or npy; - is standard input.",
    ),
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="In the format of its suffix; - is standard output.")
]
Outliers = Annotated[Path | None, Option("--outliers", metavar="FILE", help="Also write the outliers here.")]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", callback=_page, help="Also write a page that shows why.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON, on standard output.")]
Device = Annotated[Literal["cpu", "cuda"], Option("--device", help="Where to score.")]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, from Parquet to folders of Parquet."),
]
ModelFile = Annotated[Path | None, Option("--model", metavar="FILE", help="A model saved by `hiforest fit`.")]
FalseAlarmRate = Annotated[
    float | None,
    Option(
        "--false-alarm-rate",
        metavar="SHARE",
        parser=_false_alarm_rate,
        help="The share of normal rows that may be flagged, such as 0.001 or 0.1%.",
    ),
]
Seed = Annotated[int, _GROUP_OPTIONS["seed"]]
Label = Annotated[str | None, _GROUP_OPTIONS["label"]]
Normal = Annotated[list[str] | None, _GROUP_OPTIONS["normal"]]
Encoding = Annotated[str, _GROUP_OPTIONS["encoding"]]
Separator = Annotated[str | None, _GROUP_OPTIONS["separator"]]
Decimal = Annotated[Literal["point", "comma"] | None, _GROUP_OPTIONS["decimal"]]
Novelty = Annotated[bool, _GROUP_OPTIONS["novelty"]]


@dataclasses.dataclass(frozen=True)
class PassOptions:
    """What `clean` and `score` share."""

    outliers: Outliers = None
    report: Report = None
    model: ModelFile = None
    as_json: Json = False
    device: Device = "cpu"
    scheduler: Scheduler = None


def with_groups_expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer one option for each field of a parameter that is a group of options."""
    own, shared, groups = [], [], {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if parameter.annotation not in (ReadOptions, FitOptions, PassOptions):
            own.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        groups[name] = parameter.annotation
        for field, kind in get_type_hints(parameter.annotation, include_extras=True).items():
            default = getattr(parameter.annotation(), field)
            annotation = Annotated[kind, _GROUP_OPTIONS[field]] if field in _GROUP_OPTIONS else kind
            shared.append(inspect.Parameter(field, parameter.KEYWORD_ONLY, default=default, annotation=annotation))

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        command(**values)

    expanded.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return expanded
