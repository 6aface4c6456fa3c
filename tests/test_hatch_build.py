import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_a_fresh_source_archive_holds_the_face_models(tmp_path):
    source = tmp_path / "source"
    for folder in ("edge", "training", "export"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("mtcnn", "mediapipe", "__pycache__")
        )
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)

    def build(target, folder):
        command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", tmp_path / target]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return next((tmp_path / target).iterdir())

    shutil.unpack_archive(build("sdist", source), tmp_path / "unpacked")
    with zipfile.ZipFile(build("wheel", next((tmp_path / "unpacked").iterdir()))) as wheel:
        assert b"MIT" in wheel.read("towerwatch/models/mtcnn/LICENSE")
        assert b"Apache" in wheel.read("towerwatch/models/mediapipe/LICENSE")
        assert (
            len([name for name in wheel.namelist() if "mediapipe" in name and name.endswith(".tflite")]) == 3
        )
        for net in ("pnet", "rnet", "onet"):
            name = f"towerwatch/models/mtcnn/{net}.onnx"
            assert wheel.read(name) == (ROOT / "edge" / name).read_bytes()
