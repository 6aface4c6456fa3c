"""Builds the offline bundle: `make bundle`. See docs/installing.md."""

import argparse
import platform
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from bundle_contents import ARCHITECTURES, BundleError, check_architecture, licence_list, manual, wheel_name

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent
# LiteRT and ONNX Runtime have no build for a later one yet.
PYTHON_VERSIONS = ("3.14",)
EEG_PACKAGES = {"brainflow", "pylsl"}
# pylsl has no liblsl for aarch64. This wheel has; only that one file is taken from it.
LIBLSL_WHEEL = "mne-lsl==1.12.0"
NOT_FOR_THE_SERVICE = ("*.py", "pins*", "mosquitto*", "install.sh", "__pycache__")
# Ubuntu 22.04, and so JetPack 6, has glibc 2.35.
GLIBC_MINORS = range(17, 36)


@dataclass(frozen=True)
class Target:
    python: str
    arch: str
    without_eeg: bool
    neon: bool

    def __str__(self) -> str:
        return f"py{self.python}-{self.arch}{'-no-eeg' * self.without_eeg}{'-neon' * self.neon}"


def pinned(target: Target) -> Iterator[Requirement]:
    """The pins that apply on the box. pip would judge their markers by this machine instead."""
    box = {
        "python_version": target.python,
        "python_full_version": f"{target.python}.0",
        "platform_machine": target.arch,
        "sys_platform": "linux",
        "platform_system": "Linux",
        "os_name": "posix",
    }
    for line in (HERE / ("pins-neon.txt" if target.neon else "pins.txt")).read_text().splitlines():
        if line and not line.startswith("#"):
            pin = Requirement(line)
            if pin.marker is None or pin.marker.evaluate(box):
                yield pin


def read_extras(folder: Path | None, target: Target) -> tuple[list[Path], list[Path]]:
    """A site's own wheels and libraries, checked before anything is downloaded."""
    if folder and not folder.is_dir():
        raise BundleError(f"EXTRA={folder} is not a folder; check the path")
    wheels = sorted(folder.glob("*.whl")) if folder else []
    libraries = sorted(folder.glob("*.so*")) if folder else []
    for path in wheels + libraries:
        check_architecture(path, target.arch)
    return wheels, libraries


def pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=False).returncode:
        raise BundleError(f"pip {arguments[0]} failed for the reason above")


def download(folder: Path, target: Target, *wanted: str | Path) -> None:
    tags = ["linux", "manylinux2014", *(f"manylinux_2_{minor}" for minor in GLIBC_MINORS)]
    box = ["--python-version", target.python, *(f"--platform={tag}_{target.arch}" for tag in reversed(tags))]
    pip("download", "--no-deps", "--only-binary=:all:", "--dest", folder, *box, *wanted)


def wanted_pins(target: Target, own: list[Path]) -> list[str]:
    left_out: set[str] = {wheel_name(wheel) for wheel in own}
    if target.without_eeg:
        left_out |= EEG_PACKAGES
    if target.arch != "x86_64":
        left_out.add("brainflow")
    return [
        f"{pin.name}{pin.specifier}" for pin in pinned(target) if canonicalize_name(pin.name) not in left_out
    ]


def gather_wheels(folder: Path, target: Target, own: list[Path]) -> None:
    # Passing the site's wheels through pip refuses one that was built for another Python.
    download(folder, target, *wanted_pins(target, own), *own)
    pip("wheel", "--no-deps", "--wheel-dir", folder, PROJECT)
    for wheel in folder.iterdir():
        check_architecture(wheel, target.arch)


def gather_libraries(folder: Path, target: Target, own: list[Path]) -> dict[str, str]:
    """Returns the terms of each. pylsl looks for `lib/liblsl.so` in the release's folder by itself."""
    folder.mkdir()
    terms = {}
    for library in own:
        name = "liblsl.so" if library.name.startswith("liblsl.so") else library.name
        shutil.copy(library, folder / name)
        terms[name] = "supplied by the site; see its source"
    if target.arch == "aarch64" and not target.without_eeg and "liblsl.so" not in terms:
        with TemporaryDirectory() as scratch:
            download(Path(scratch), target, LIBLSL_WHEEL)
            with ZipFile(next(Path(scratch).iterdir())) as wheel:
                (name,) = (name for name in wheel.namelist() if "/liblsl.so" in name)
                (folder / "liblsl.so").write_bytes(wheel.read(name))
        check_architecture(folder / "liblsl.so", target.arch)
        terms["liblsl.so"] = f"MIT, © Christian A. Kothe (the text is in pylsl's wheel); from {LIBLSL_WHEEL}"
    return terms


def assemble(folder: Path, target: Target, libraries: list[Path]) -> str:
    """Add everything else to a folder that has its `wheels/`, and return the bundle's name."""
    (product,) = (folder / "wheels").glob("towerwatch-*.whl")
    version = parse_wheel_filename(product.name)[1]
    terms = gather_libraries(folder / "lib", target, libraries)
    shutil.copytree(HERE, folder / "service", ignore=shutil.ignore_patterns(*NOT_FOR_THE_SERVICE))
    shutil.copy(HERE / "install.sh", folder)
    for file in manual(PROJECT):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / file, folder / file)
    (folder / "LICENSES.md").write_text(licence_list(sorted((folder / "wheels").iterdir()), terms))
    next((folder / "wheels").glob("pip-*.whl")).rename(folder / "pip.whl")
    (folder / "bundle.env").write_text(
        f"VERSION={version}\nPYTHON_VERSION={target.python}\nARCH={target.arch}\n"
    )
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    (folder / "SHA256SUMS").write_text("".join(checksum_line(path, folder) for path in files))
    return f"towerwatch-{version}-{target}"


def checksum_line(path: Path, folder: Path) -> str:
    return f"{sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n"


def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.isdir() or member.name.endswith(".sh") else 0o644
    return member


def build(target: Target, extra: Path | None, out: Path) -> Path:
    wheels, libraries = read_extras(extra, target)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gather_wheels(folder / "wheels", target, wheels)
        name = assemble(folder, target, libraries)
        out.mkdir(parents=True, exist_ok=True)
        # Wheels are compressed already.
        archive = out / f"{name}.tar"
        with tarfile.open(archive, "w") as tar:
            tar.add(folder, name, filter=owned_by_root)
    (out / f"{archive.name}.sha256").write_text(checksum_line(archive, out))
    if target.arch != "x86_64" and not target.without_eeg and "brainflow" not in map(wheel_name, wheels):
        print("bundle: it has LSL but not BrainFlow; to add that, see docs/installing.md", file=sys.stderr)
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", choices=PYTHON_VERSIONS, default="{}.{}".format(*sys.version_info))
    parser.add_argument(
        "--arch", choices=ARCHITECTURES, default=platform.machine(), type=lambda name: name.replace("-", "_")
    )
    parser.add_argument("--extra", type=Path, help="a folder of the site's own wheels and libraries")
    parser.add_argument("--without-eeg", action="store_true", help="leave BrainFlow and LSL out")
    parser.add_argument("--neon", action="store_true", help="add what Pupil Labs Neon glasses need")
    parser.add_argument("--out", type=Path, default=Path("dist"))
    given = parser.parse_args()
    try:
        print(build(Target(given.python, given.arch, given.without_eeg, given.neon), given.extra, given.out))
    except BundleError as error:
        parser.exit(2, f"bundle: {error}\n")


if __name__ == "__main__":
    main()
