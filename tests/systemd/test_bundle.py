"""The installer runs for real below a scratch root, on a small wheel that stands in for the downloads."""

import importlib.util
import platform
import re
import subprocess
import sys
import tomllib
import venv
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from bundle import Target, assemble, pinned, read_extras, wanted_pins
from bundle_contents import ARCHITECTURES, BundleError
from tests.support.commands import command_line
from towerwatch import __version__

HERE = Target("{}.{}".format(*sys.version_info), platform.machine(), without_eeg=False, neon=False)
JETSON = Target("3.14", "aarch64", without_eeg=False, neon=False)


def write_wheel(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nLicense: MIT\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)


def elf(arch):
    return b"\x7fELF".ljust(18, b"\0") + ARCHITECTURES[arch].to_bytes(2, "little")


def make_bundle(folder, version, target=HERE):
    wheels = folder / "wheels"
    wheels.mkdir(parents=True)
    pip = Path(importlib.util.find_spec("pip").origin).parent
    sources = [path for path in pip.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    write_wheel(
        wheels, "pip", "1", {str(path.relative_to(pip.parent)): path.read_bytes() for path in sources}
    )
    launcher = f"import os, sys\ndef main(): os.execv({command_line()[0]!r}, sys.argv)"
    script = {
        f"towerwatch-{version}.dist-info/entry_points.txt": "[console_scripts]\ntowerwatch = launcher:main"
    }
    write_wheel(wheels, "towerwatch", version, {"launcher.py": launcher, **script})
    assemble(folder, target, [])
    return folder


def install(bundle, root, *arguments):
    line = ["bash", bundle / "install.sh", "--root", root, "--python", sys.executable, *arguments]
    return subprocess.run(line, capture_output=True, text=True)


def test_install_again_upgrade_and_roll_back_keep_what_the_site_made(tmp_path):
    old, new, root = (
        make_bundle(tmp_path / "old", "1"),
        make_bundle(tmp_path / "new", "2"),
        tmp_path / "my root",
    )
    site = tmp_path / "site.toml"
    site.write_text("camera = 0\n[consoles.t1]")
    first = install(old, root, "--config", site, "--console", "t1")
    assert first.returncode == 0, first.stderr
    kept = {"etc/towerwatch/site.toml": site.read_text()}
    for name in ("etc/towerwatch/calibrations/c7.onnx", "var/lib/towerwatch/outbox.sqlite3"):
        kept[name] = name
        (root / name).write_text(name)

    for bundle, arguments, version in (
        (old, [], "1"),
        (new, [], "2"),
        (new, [], "2"),
        (new, ["--rollback"], "1"),
    ):
        assert install(bundle, root, *arguments).returncode == 0
        assert (root / "opt/towerwatch/current").readlink().name.startswith(f"{version}-")
        assert {name: (root / name).read_text() for name in kept} == kept
    assert (root / "etc/systemd/system/towerwatch@.service").is_file()
    assert __version__ in subprocess.check_output([root / "usr/local/bin/towerwatch", "--version"], text=True)
    assert "| towerwatch | 1 | MIT |" in (old / "LICENSES.md").read_text()

    site.write_text("camra = 0\n[consoles.t1]")
    assert "nothing was changed" in install(new, root, "--config", site).stderr
    assert (root / "opt/towerwatch/current").readlink().name.startswith("1-")


def test_a_damaged_or_foreign_bundle_installs_nothing(tmp_path):
    bundle, root = (
        make_bundle(tmp_path / "bundle", "1", Target("3.0", "aarch64", True, False)),
        tmp_path / "root",
    )
    assert "is for Python 3.0 on aarch64" in install(bundle, root).stderr
    (bundle / "pip.whl").write_bytes(b"cut")
    assert "damaged" in install(bundle, root).stderr
    assert "no earlier release" in install(bundle, root, "--rollback").stderr
    assert not root.exists()


def test_a_python_that_the_service_could_not_reach_is_refused(tmp_path):
    bundle, root = make_bundle(tmp_path / "bundle", "1"), tmp_path / "root"
    venv.create(root / "home/admin/python", symlinks=False)
    (tmp_path / "link").symlink_to(root / "home/admin/python/bin/python")
    result = install(bundle, root, "--python", tmp_path / "link")
    assert (result.returncode, "in a home folder" in result.stderr) == (2, True)
    assert not (root / "opt").exists()


def test_every_link_in_the_bundles_pages_leads_to_a_file_in_it(tmp_path):
    folder = make_bundle(tmp_path, "1")
    links = {
        (page.parent / link).resolve()
        for page in folder.rglob("*.md")
        for link in re.findall(r"\]\(([^)#]+)", page.read_text())
        if "://" not in link
    }
    assert {folder / "systemd/mosquitto.acl", folder / "contract"} <= links
    assert [link for link in links if not (link.exists() and link.is_relative_to(folder))] == []


def test_a_jetson_gets_lsl_and_no_brainflow_that_would_not_load(tmp_path, monkeypatch):
    library = {"mne_lsl/lsl/lib/liblsl.so.1.17.4": elf("aarch64")}
    monkeypatch.setattr("bundle.download", lambda folder, *_: write_wheel(folder, "mne_lsl", "1", library))
    folder = make_bundle(tmp_path, "1", JETSON)
    assert (folder / "lib/liblsl.so").read_bytes() == elf("aarch64")
    assert "| liblsl.so | | MIT" in (folder / "LICENSES.md").read_text()

    def eeg_packages(target):
        return {pin.partition("=")[0] for pin in wanted_pins(target, [])} & {"brainflow", "pylsl"}

    assert eeg_packages(JETSON) == {"pylsl"}
    assert eeg_packages(replace(JETSON, arch="x86_64")) == {"brainflow", "pylsl"}
    assert eeg_packages(replace(JETSON, without_eeg=True)) == set()


def test_a_sites_own_libraries_must_be_for_the_boxs_processor(tmp_path):
    (tmp_path / "liblsl.so").write_bytes(elf("aarch64"))
    write_wheel(tmp_path, "brainflow", "5", {"brainflow/lib/libBoardController.so": elf("x86_64")})
    with pytest.raises(BundleError, match="built for x86_64, not aarch64"):
        read_extras(tmp_path, JETSON)
    libraries = {
        "brainflow/lib/libBoardController.so": elf("aarch64"),
        "brainflow/lib/vendor.so": elf("x86_64"),
    }
    write_wheel(tmp_path, "brainflow", "5", libraries)
    assert [len(found) for found in read_extras(tmp_path, JETSON)] == [1, 1]


def test_the_pins_meet_the_projects_requirements():
    pins = {pin.name: str(pin.specifier)[2:] for pin in pinned(replace(JETSON, neon=True))}
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["neon"]):
        assert pins[needed.name] in needed.specifier, "run `make pins`"
