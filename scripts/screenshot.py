"""Save a picture of the explorer as explorer.png, in the current folder."""

from browser import chromium

import rangerpdp as rp

forest = rp.fit_ranger("medv", rp.r_data("Boston", "MASS").drop(columns="black"), seed=1)
labels = {"medv": "house value", "rm": "Rooms", "estimate": "Predicted value ($1000)"}
explorer = rp.explore(forest, labels=labels, browser=False, wait=False)
with chromium() as browser:
    page = browser.new_page(viewport={"width": 1100, "height": 680})
    page.goto(explorer.url)
    page.wait_for_selector("#curve-panel svg", timeout=120_000)
    page.select_option("#feature", label="Rooms")
    page.check("input[value=ice]")
    page.select_option("#color", label="lstat")
    page.locator("#curve-panel[aria-busy=false]", has_text="ice_color").wait_for()
    page.wait_for_timeout(500)
    page.screenshot(path="explorer.png")
explorer.stop()
