"""Run the examples and the illustrated pages.

Figures go to figures/ at full size. The arguments are the folder for small copies and, if you
have it, the folder of the CSV files; examples whose file is absent are skipped.
"""

import subprocess
import sys
from pathlib import Path

from browser import PROGRAM
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
FULL = ROOT / "figures"
#: For each example, its file and whether it can do without.
EXAMPLES = {
    "boston": (None, True),
    "boston_forests": (None, True),
    "boston_sklearn": (None, True),
    "insurance": (None, True),
    "teaching": (None, True),
    "relativities": (None, True),
    "tariff": (None, True),
    "subgroups": (None, True),
    "journal": (None, True),
    "spam": ("esl_spam_with_test_flag.csv", True),
    "heart": ("heart.csv", False),
    "california": ("california_housing.csv", False),
    "demographics": ("esl_marketing.csv", False),
}
PAGES = ["README.md", "docs/trust.md", "docs/corrected.md", "docs/tutorial.md"]


def run(*arguments):
    subprocess.run([sys.executable, *arguments], cwd=FULL, check=True)


if __name__ == "__main__":
    FULL.mkdir(exist_ok=True)
    for name, (file, optional) in EXAMPLES.items():
        paths = [Path(folder, file).resolve() for folder in sys.argv[2:] if file]
        paths = [path for path in paths if path.is_file()]
        print(f"== {name}" + ("" if paths or optional else f": skipped, no {file}"), flush=True)
        if paths or optional:
            run(ROOT / "examples" / f"{name}.py", *paths)
    for page in PAGES:
        run(ROOT / "scripts" / "snippets.py", ROOT / page)
    if PROGRAM:
        run(ROOT / "scripts" / "screenshot.py")
    for path in FULL.glob("*.png"):
        image = Image.open(path).convert("RGB")
        image.thumbnail((800, 1000), Image.Resampling.LANCZOS)
        image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
            Path(sys.argv[1], path.name), optimize=True
        )
    print(f"Figures are in {FULL}")
