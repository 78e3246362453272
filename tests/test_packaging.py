import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("api", "events", "projections", "analysis", "runtime", "cli")


def test_the_wheel_is_whole_and_works_beside_a_users_own_modules(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    shipped = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {f"refold/{name.removeprefix('api/')}" for name in shipped} <= set(wheel.namelist())
        wheel.extractall(site)

    work.mkdir()
    for folder in FOLDERS:
        (work / f"{folder}.py").write_text("raise SystemExit('the user\\'s own module was imported')")
    (work / "Broken.lean").write_text("theorem comm (a b : Nat) : a + b = b + a := sorry\n")
    program = "import refold; print(refold.__file__, refold.repair('Broken.lean').repaired)"
    env = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, "-c", program], cwd=work, env=env, capture_output=True, text=True)
    assert done.stdout.split() == [str(site / "refold/__init__.py"), "1"], done.stderr
