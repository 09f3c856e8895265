import os
import shutil
import subprocess
import sys

import roadclock.data.compiled


def test_a_kernel_is_compiled_once_and_again_when_its_imports_change(tmp_path):
    package = tmp_path / "roadclock" / "trial"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    shutil.copy(roadclock.data.compiled.__file__, package)
    (package / "limits.py").write_text("LIMIT = 1\n")
    (package / "kernels.py").write_text(
        "from .compiled import kernel\nfrom .limits import LIMIT\n\n@kernel\ndef limit():\n    return LIMIT\n"
    )

    def run():
        script = "from roadclock.trial.kernels import limit; print(limit())"
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout.strip(), "Compiling" in done.stderr

    assert [run(), run()] == [("1", True), ("1", False)]
    (package / "limits.py").write_text("LIMIT = 2\n")
    assert run() == ("2", True)
    assert sorted(path.name for path in package.iterdir()) == ["compiled.py", "kernels.py", "limits.py"]
