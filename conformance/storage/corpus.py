"""A corpus: a folder of case folders."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ...oracle.registry import MOVEMENT
from ..errors import UsageError
from .cases import load_case, model_files, read_description, save_case, write_description

SHIPPED_CORPUS = Path(__file__).parent.parent.parent / "corpus"
MAX_DEPTH = 8


def find_cases(paths: Iterable[Path]) -> list[Path]:
    """Model files and case folders as they are; any other folder is searched for case folders."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        try:
            cases = list(_cases_in(path, MAX_DEPTH)) if path.is_dir() else [_case_of(path)]
        except OSError as error:
            raise UsageError(f"{error.filename}: {error.strerror}") from None
        if not cases:
            raise UsageError(f"{path}: holds no case; a case is a folder with a model.tflite or model.circle")
        found += cases
    return list(dict.fromkeys(found))


def within_scope(shipped: Iterable[Path], ops: Collection[str]) -> list[Path]:
    """The shipped cases of the default operators, and of these besides. So a gate meets no arithmetic unasked."""
    scope = {*MOVEMENT, *ops, ""}
    return [folder for folder in shipped if scope.issuperset(read_description(folder).get("op", "").split("+"))]


def _case_of(file: Path) -> Path:
    return file.parent if file in (*model_files(file.parent), file.parent / "case.json") else file


def _cases_in(folder: Path, depth: int) -> Iterator[Path]:
    if any(file.exists() for file in (*model_files(folder), folder / "case.json")):
        yield folder
        return
    for child in sorted(folder.iterdir()) if depth else ():
        if child.is_dir() and not child.name.startswith("."):
            yield from _cases_in(child, depth - 1)


def add_case(source: Path, corpus: Path, name: str) -> Path:
    """Copy a case into a corpus. If the same case is there under any name, it only learns who else fails on it."""
    stored = load_case(source)
    tag = stored.case.digest().hex()[:6]
    for twin in sorted(corpus.glob(f"*{tag}*")):
        if twin.is_dir() and load_case(twin).case.digest() == stored.case.digest():
            description = read_description(twin)
            write_description(twin, description | {"failed_on": description.get("failed_on", {}) | stored.failed_on})
            return twin
    folder = corpus / (name if name.endswith(tag) else f"{name}-{tag}")
    if folder.exists():
        raise UsageError(f"{folder}: holds another case; rename one of them")
    save_case(folder, stored.case, failed_on=stored.failed_on, note=stored.note)
    return folder
