"""A study's folder. Its journal is the only state, and every other file there is made from it.

Each line of the journal is JSON: a header, or the row of a finished run. A later line replaces an earlier one.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hiermc.errors import InputError
from hiermc.files import check_writable, refuse_input_as_output, replacing, writing
from hiermc.studies.rows import Place, Row

FORMAT = 1
FORMAT_KEY = "hiermc_study_format"
JOURNAL, TABLE, SUMMARY, JOB = "journal.jsonl", "runs.csv", "summary.json", "completed_job.yaml"
FIGURE_FILES = ("running_mean.png", "bias.png", "error_against_n.png", "pp.png")
MADE = (TABLE, SUMMARY, JOB, *FIGURE_FILES)


def read_journal(folder: Path) -> tuple[dict[str, Any], dict[Place, Row]]:
    """The last header, and the rows. A line that a kill has torn is passed over, so its run is done again."""
    path, header, rows = folder / JOURNAL, {}, {}
    if not path.is_file():
        raise InputError(f"this folder holds no study, since it has no {JOURNAL}.", where=str(folder))
    with path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):
                if FORMAT_KEY in (entry := json.loads(line)):
                    header = entry
                else:
                    rows[entry["cell"], entry["realisation"]] = entry
    if not header:
        raise InputError("this is not a study's journal, or its first line is damaged.", where=str(path))
    if (found := header[FORMAT_KEY]) > FORMAT:
        raise InputError(f"its format is {found}, and this hiermc reads {FORMAT}. Upgrade hiermc.", where=str(path))
    return header, rows


class Journal:
    """The rows so far. Making one checks that the study may use `folder`, if it has one, and writes nothing."""

    def __init__(
        self, folder: Path | None, header: dict[str, Any], inputs: Iterable[Path], resume: bool, overwrite: bool
    ) -> None:
        self.folder = folder
        self.header: dict[str, Any] = {FORMAT_KEY: FORMAT} | header
        self.rows: dict[Place, Row] = {}
        self.continues = False
        self.seen: tuple[int, int] | None = None
        if resume and overwrite:
            raise InputError("--resume keeps the study and --overwrite replaces it. Give only one of them.")
        if folder is None:
            if resume:
                raise InputError("there is no study to resume. Give an output.")
            return
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and a study's output is a folder. Choose another --output.")
        present = [folder / name for name in (JOURNAL, *MADE) if (folder / name).exists()]
        for path in present:
            refuse_input_as_output(path, inputs)
        if present and resume:
            before, self.rows = read_journal(folder)
            if changed := _differences(before, header):
                raise InputError(
                    f"{folder} cannot be resumed, because these differ from its study: {', '.join(changed)}. "
                    "Undo the change, or start afresh with --overwrite or another --output."
                )
            self.continues = True
        elif present and not overwrite:
            advice = "Continue the study with --resume, replace it with --overwrite, or set --output."
            raise InputError(f"{present[0]} exists. {advice}")

    def begin(self) -> None:
        if self.folder is None:
            return
        check_writable(self.folder / JOURNAL)
        if self.continues:
            self._append(b"\n" + _line(self.header))  # ends a torn line
        else:
            with replacing(self.folder / JOURNAL) as temporary:
                temporary.write_bytes(_line(self.header))
            self._append(b"")
        for name in MADE:  # they would describe the study as it was
            (self.folder / name).unlink(missing_ok=True)
        with replacing(self.folder / JOB) as temporary:
            temporary.write_text(self.header["job"], "utf-8")

    def add(self, row: Row) -> None:
        self._append(_line(row))
        self.rows[row["cell"], row["realisation"]] = row

    def _append(self, line: bytes) -> None:
        if self.folder is None:
            return
        path = self.folder / JOURNAL
        with writing(path), path.open("ab") as file:
            # File systems without locks are common on clusters, so a rival is known by what it wrote.
            if self.seen not in (None, _identity(file.fileno())):
                raise InputError(f"another study is writing in {self.folder}, so this one has stopped.")
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
            self.seen = _identity(file.fileno())


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def _identity(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_ino, status.st_size


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    if [cell["settings"] for cell in before["cells"]] != [cell["settings"] for cell in now["cells"]]:
        return ["study.vary"]
    changed = ["study.truth"] * (before["truth"] != now["truth"])
    for old_cell, new_cell in zip(before["cells"], now["cells"], strict=True):
        for side, new in new_cell["fingerprint"].items():
            old = old_cell["fingerprint"][side]
            changed += [key for key in old | new if old.get(key) != new.get(key)]
    return list(dict.fromkeys(changed))
