"""The package called from R, through reticulate."""

import os
import subprocess
import sys

from helpers import ROOT, needs, r

from rangerpdp.bridge.install import r_sources


def test_from_rscript(tmp_path):
    needs("reticulate")
    scripts = [
        ROOT / "tests" / "hosted.R",
        r_sources() / "rangerpdp.R",
        ROOT / "tests" / "oracle.R",
    ]
    done = subprocess.run(
        [r("file.path(R.home('bin'), 'Rscript')")[0], *scripts, tmp_path],
        env={**os.environ, "RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stderr
    assert "Did you mean 'a'" in done.stdout
    assert "99 lies outside the data" in done.stdout
    assert (tmp_path / "ice.png").read_bytes().startswith(b"\x89PNG")
    assert "rp_report(forest" in (tmp_path / "report.html").read_text()
