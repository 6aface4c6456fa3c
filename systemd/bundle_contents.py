"""Looks into what a bundle holds: which processor it is for, under what terms, and what its pages link to."""

import re
from email import message_from_bytes
from fnmatch import fnmatch
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

# The `e_machine` field of an ELF header.
ARCHITECTURES = {"x86_64": 62, "aarch64": 183}
_ELF_MAGIC = b"\x7fELF"
_MACHINE_FIELD = slice(18, 20)
# BrainFlow also carries its vendors' libraries for other processors, and loads them only on request.
_BRAINFLOW_CORE = "*/libBoardController.so"
_LONGEST_LICENCE_NAME = 80
_RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]+)")


class BundleError(Exception):
    """One line that names the cause and the fix."""


def wheel_name(wheel: Path) -> str:
    try:
        return parse_wheel_filename(wheel.name)[0]
    except InvalidWheelFilename:
        raise BundleError(
            f"{wheel} is not named as a wheel is; keep the name that its build gave it"
        ) from None


def check_architecture(path: Path, arch: str) -> None:
    """A wheel's tags can lie, as BrainFlow's `any` does, so its libraries' own headers are read."""
    headers = _library_headers(path) if path.suffix == ".whl" else {path.name: path.read_bytes()}
    for name, header in headers.items():
        machine = int.from_bytes(header[_MACHINE_FIELD], "little") if header.startswith(_ELF_MAGIC) else None
        if machine != ARCHITECTURES[arch]:
            found = next(
                (known for known, code in ARCHITECTURES.items() if code == machine), "another system"
            )
            inside = "" if name == path.name else f" in {path.name}"
            raise BundleError(f"{name}{inside} is built for {found}, not {arch}; build it on {arch}")


def _library_headers(wheel: Path) -> dict[str, bytes]:
    is_brainflow = wheel_name(wheel) == "brainflow"
    try:
        with ZipFile(wheel) as archive:
            names = [
                name
                for name in archive.namelist()
                if fnmatch(name, _BRAINFLOW_CORE if is_brainflow else "*.so")
            ]
            headers = {name: archive.open(name).read(_MACHINE_FIELD.stop) for name in names}
    except BadZipFile:
        raise BundleError(f"{wheel} is damaged; copy it again") from None
    if is_brainflow and not headers:
        raise BundleError(
            f"{wheel.name} holds no libBoardController.so; run BrainFlow's tools/build.py first"
        )
    return headers


def manual(project: Path) -> set[Path]:
    """The pages and every file that they lead to, relative to the project."""
    found: set[Path] = set()
    waiting = [project / name for name in ("README.md", "docs", "examples", "systemd/site.toml")]
    while waiting:
        path = waiting.pop().resolve()
        if path.is_dir():
            waiting += [entry for entry in path.iterdir() if entry.name != "__pycache__"]
        elif path.is_file() and path not in found:
            found.add(path)
            if path.suffix == ".md":
                waiting += [path.parent / link for link in _RELATIVE_LINK.findall(path.read_text("utf-8"))]
    return {path.relative_to(project) for path in found}


def licence_list(wheels: list[Path], library_terms: dict[str, str]) -> str:
    rows = [_licence_row(wheel) for wheel in wheels]
    rows += [f"| {name} | | {terms} |" for name, terms in library_terms.items()]
    return "\n".join(
        [
            "# Licences\n",
            "Each wheel holds its full licence texts, with those of the native libraries inside it. The",
            "FFmpeg in av includes x264 and x265, which are under the GPL; the one in OpenCV is LGPL.",
            "The towerwatch wheel also holds MTCNN's weights (MIT),",
            "three MediaPipe models (Apache-2.0), and a card for each of its own models, which gives the",
            "terms of the training data.\n",
            "| Package | Version | Licence |",
            "|---|---|---|",
            *rows,
            "",
        ]
    )


def _licence_row(wheel: Path) -> str:
    with ZipFile(wheel) as archive:
        name = min((name for name in archive.namelist() if name.endswith(".dist-info/METADATA")), key=len)
        metadata = message_from_bytes(archive.read(name))
    classified = [
        text.split(" :: ")[-1] for text in metadata.get_all("Classifier", []) if text.startswith("License")
    ]
    stated = str(metadata.get("License", "")).strip().partition("\n")[0][:_LONGEST_LICENCE_NAME]
    licence = (
        metadata["License-Expression"] or ", ".join(classified) or stated or "see the wheel's licence file"
    )
    return f"| {metadata['Name']} | {metadata['Version']} | {licence} |"
