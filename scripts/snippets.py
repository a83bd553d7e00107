"""Run the Python snippets of a Markdown page, in order, in the current folder."""

import re
import sys
from pathlib import Path


def run_page(path):
    """Return how many snippets there were."""
    blocks = re.findall(r"^```python\n(.*?)^```", Path(path).read_text("utf-8"), re.S | re.M)
    scope = {"__name__": "snippets"}
    for block in blocks:
        exec(compile(block, str(path), "exec"), scope)
    return len(blocks)


if __name__ == "__main__":
    run_page(sys.argv[1])
