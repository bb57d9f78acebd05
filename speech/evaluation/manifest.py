"""Reading manifests: JSON Lines, spreadsheets, and folders laid out as Kaldi or LibriSpeech do."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import AuricleError
from .recording import Recording, field_name, recordings

Rows = Iterator[tuple[str, dict[str, Any]]]
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a")
SEPARATORS = ",;\t|"
KINDS = "JSON Lines, CSV, a folder with one of those, a Kaldi folder or a LibriSpeech folder"


def read_manifests(paths: Sequence[Path]) -> list[Recording]:
    """A manifest is named after its folder, or its file if that says more. Twins get their whole paths."""
    paths = list({path.resolve(): path for path in paths}.values())
    names = Counter(map(_name, paths))
    return [
        recording
        for path in paths
        for recording in _read(path, _name(path) if names[_name(path)] == 1 else str(path))
    ]


def read_sounds(path: Path) -> list[Recording]:
    """Noises or room responses: a manifest, one audio file, or a folder of them."""
    if path.suffix.lower() in AUDIO_SUFFIXES:
        files = [path]
    elif path.is_dir() and not _manifests_in(path):
        files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in AUDIO_SUFFIXES)
    else:
        return [recording for recording in read_manifests([path]) if not recording.may_contain_voices]
    return [Recording(_name(path), file.stem, file) for file in files]


def _name(path: Path) -> str:
    path = path.resolve()
    return path.name if path.is_dir() else path.parent.name if path.stem == "manifest" else path.stem


def _read(path: Path, name: str) -> list[Recording]:
    if path.name == "wav.scp":
        path = path.parent
    if not path.is_dir():
        folder, rows = path.parent, _file_rows(path)
    elif (path / "wav.scp").exists():
        folder, rows = path, _kaldi_rows(path)
    elif len(manifests := _manifests_in(path)) == 1:
        folder, rows = path, _file_rows(manifests[0])
    elif manifests:
        raise _bad(f"{path} holds several manifests: {', '.join(each.name for each in manifests)}. Name one.")
    else:
        folder, rows = path, _librispeech_rows(path)
    if not (found := recordings(name, folder, rows)):
        raise _bad(f"{path} lists no recordings. A manifest is {KINDS}.")
    return found


def _manifests_in(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in SUFFIXES)
    return [file for file in files if file.stem.lower() == "manifest"] or files


def _file_rows(path: Path) -> Rows:
    text = _text(path)
    is_json = text.lstrip().startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    return _json_rows(path, text) if is_json else _table_rows(path, text)


def _json_rows(path: Path, text: str) -> Rows:
    for place, line in _lines(path, text):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise _bad(f"{place} is not JSON ({cause}). Each line must hold one whole object.") from None
        if not isinstance(row, dict):
            raise _bad(f"{place} is not a JSON object. Each line must hold one, with an audio field.")
        yield place, row


def _table_rows(path: Path, text: str) -> Rows:
    """An empty cell is a label that was not given."""
    lines = io.StringIO(text).readlines()
    skipped, separator = _find_header(path, lines)
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = [cell.strip() for cell in next(reader)]
        folded = [name.casefold() for name in header]
        if twice := [name for name in folded if name and folded.count(name) > 1]:
            raise _bad(f"{path} has two columns named {twice[0]}.")
        for cells in reader:
            place, cells = f"{path}, line {skipped + reader.line_num}", [cell.strip() for cell in cells]
            names = [header[0] or "row number", *header[1:], *[""] * len(cells)]
            if any(cell and not name for cell, name in zip(cells, names, strict=False)):
                raise _bad(f"{place} has a cell under no heading. Quote text that holds {separator!r}.")
            if any(cells) and cells != header:
                yield place, {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    except csv.Error as error:
        raise _bad(f"{path}, line {skipped + reader.line_num}: {error}. Is a quote left open?") from None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """The first line that names an audio column. A title may stand above it."""
    for number, line in enumerate(lines[:50]):
        separator = max(SEPARATORS, key=line.count)
        if "audio" in map(field_name, line.split(separator)):
            return number, separator
    raise _bad(f"{path} has no header with a column named audio. A manifest is {KINDS}.")


def _kaldi_rows(folder: Path) -> Rows:
    files = {key: _kaldi_file(folder, place, value) for place, key, value in _pairs(folder / "wav.scp")}
    texts, speakers = (
        {key: value for _, key, value in _pairs(folder / name)} if (folder / name).exists() else {}
        for name in ("text", "utt2spk")
    )
    if not (folder / "segments").exists():
        if texts and not texts.keys() & files.keys():
            raise _bad(f"No id in {folder / 'text'} is in wav.scp. Is the segments file missing?")
        for key, audio in files.items():
            yield (
                str(folder),
                {"id": key, "audio": audio, "text": texts.get(key), "speaker": speakers.get(key)},
            )
        return
    for place, key, value in _pairs(folder / "segments"):
        recording, *times = value.split() or [""]
        if recording not in files or len(times) < 2:
            raise _bad(f"{place} should hold an utterance, a recording in wav.scp, a start and an end.")
        span = {"start": times[0], "end": None if re.fullmatch(r"-1(\.0*)?", times[1]) else times[1]}
        yield place, span | {"audio": files[recording], "text": texts.get(key), "speaker": speakers.get(key)}


def _kaldi_file(folder: Path, place: str, value: str) -> str:
    """Kaldi's paths start where its scripts are run, but those beside the list are found too."""
    if value.endswith("|"):
        raise _bad(f"{place} is a command, and Auricle runs none. Write its output to a file and name that.")
    return str(Path(value).absolute()) if Path(value).is_file() and not (folder / value).is_file() else value


def _librispeech_rows(folder: Path) -> Rows:
    for path in sorted(folder.rglob("[!.]*.trans.txt")):
        for place, key, text in _pairs(path):
            names = [path.parent / f"{key}{suffix}" for suffix in (".flac", *AUDIO_SUFFIXES)]
            audio = str(next(filter(Path.exists, names), names[0]).absolute())
            yield place, {"id": key, "audio": audio, "text": text, "speaker": key.split("-")[0]}


def _pairs(path: Path) -> Iterator[tuple[str, str, str]]:
    """Each line's place, its first word and the rest."""
    for place, line in _lines(path, _text(path)):
        key, *rest = line.split(maxsplit=1)
        yield place, key, "".join(rest)


def _lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip():
            yield f"{path}, line {number}", line


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _bad(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise _bad(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.") from None


def _bad(message: str) -> AuricleError:
    return AuricleError("bad_manifest", message)
