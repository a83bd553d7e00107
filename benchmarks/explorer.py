"""From a choice in the explorer to the drawn curve, timed in the browser. Prints a Markdown table.

Pass a folder with california_housing.csv for that line too.
"""

import sys
from pathlib import Path

import numpy as np
from jobs import workloads
from timing import print_table, show

import rangerpdp as rp

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from browser import chromium

#: Sets a control, and waits for the answer and the frame that shows it.
CHANGE = """([selector, value]) => new Promise((done) => {
  const control = document.querySelector(selector), start = performance.now();
  const end = () => done(performance.now() - start);
  const shown = () => requestAnimationFrame(() => setTimeout(end));
  document.getElementById("curve-panel").addEventListener("answered", shown, { once: true });
  control.value = value;
  for (const kind of ["change", "blur"]) control.dispatchEvent(new Event(kind, { bubbles: true }));
})"""


def waits(browser, model):
    """No choice is made twice, so none is answered from memory."""
    explorer = rp.explore(model, browser=False, wait=False)
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.goto(explorer.url)
    page.wait_for_selector("#curve-panel svg")
    features = [page.evaluate(CHANGE, ["#feature", str(k)]) for k in range(1, len(model.features))]
    column = model.data[model.features].select_dtypes("number").nunique().idxmax()
    page.select_option("#column", label=column)
    page.click("#narrow")
    page.wait_for_selector("#condition0_low")
    ends = model.data[column].quantile(np.linspace(0.1, 0.9, 9))
    segments = [page.evaluate(CHANGE, ["#condition0_low", str(end)]) for end in ends]
    explorer.stop()
    return {"Another feature": features, "Another segment": segments}


if __name__ == "__main__":
    lines = []
    with chromium() as browser:
        for name, work in workloads():
            if name in ("Boston", "California"):
                found = waits(browser, work.fit())
                lines.append(
                    {"Forest": name} | {k: show(np.median(v) / 1e3) for k, v in found.items()}
                )
    print_table(lines)
