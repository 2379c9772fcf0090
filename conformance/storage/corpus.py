"""A corpus: a folder of case folders and case files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError
from .case_files import SUFFIX, is_case_file, load_cases, write_case_file
from .cases import StoredCase, model_files, read_description, save_case, write_description

SHIPPED_CORPUS = Path(__file__).parent.parent.parent / "corpus"
MAX_DEPTH = 8


def find_cases(paths: Iterable[Path]) -> list[Path]:
    """Files and case folders as they are; any other folder is searched for case folders and case files."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        cases = cases_in_corpus(path) if path.is_dir() else [_case_of(path)]
        if not cases:
            raise UsageError(f"{path}: holds no case; a case is a folder with a model.tflite or model.circle")
        found += cases
    return list(dict.fromkeys(found))


def cases_in_corpus(corpus: Path) -> list[Path]:
    """There are none before the first `accept`."""
    try:
        return list(_cases_in(corpus, MAX_DEPTH)) if corpus.is_dir() else []
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None


def _case_of(file: Path) -> Path:
    return file.parent if file in (*model_files(file.parent), file.parent / "case.json") else file


def _cases_in(folder: Path, depth: int) -> Iterator[Path]:
    if is_case := any(file.exists() for file in (*model_files(folder), folder / "case.json")):
        yield folder
    for child in sorted(folder.iterdir()) if depth else ():
        if not child.name.startswith("."):
            if is_case_file(child):
                yield child
            elif child.is_dir() and not is_case:
                yield from _cases_in(child, depth - 1)


def add_case(stored: StoredCase, corpus: Path, name: str, *, as_folder: bool = False) -> Path:
    """Copy a case into a corpus. If the same case is there under any name, it only learns who else fails on it."""
    tag = stored.case.digest().hex()[:6]
    for path in sorted(corpus.glob(f"*{tag}*")):
        is_whole = path.name.endswith(SUFFIX) or (path / "case.json").exists()
        if is_whole and (same := load_cases(path)[0]).case.digest() == stored.case.digest():
            failed_on = same.failed_on | stored.failed_on
            if path.is_dir():
                write_description(path, read_description(path) | {"failed_on": failed_on})
            else:
                write_case_file(path, replace(same, failed_on=failed_on))
            return path
    path = corpus / ((name if name.endswith(tag) else f"{name}-{tag}") + ("" if as_folder else SUFFIX))
    if (path / "case.json" if as_folder else path).exists():
        raise UsageError(f"{path}: holds another case; rename one of them")
    if as_folder:
        save_case(path, stored.case, failed_on=stored.failed_on, note=stored.note)
    else:
        write_case_file(path, stored)
    return path
