"""Reading a report back, and working the explorer."""

import base64
import re
from html.parser import HTMLParser

import pandas as pd

import rangerpdp as rp


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def downloads(self):
        links = {a["download"]: a["href"] for _, a in self.tags if "download" in a}
        return {
            name: base64.b64decode(url.split(",")[1]).decode("utf-8-sig")
            for name, url in links.items()
        }


def text_of(model, folder, **options):
    return " ".join(Page(rp.report(model, folder / "r.html", **options)).text.split())


def sheets_of(model, folder, **options):
    return pd.read_excel(rp.report(model, folder / "r.xlsx", **options), sheet_name=None)


class Visit:
    """An open explorer, as its user works it."""

    def __init__(self, browser, url):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(90_000)
        self.page, self.requests, self.errors = context.new_page(), [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", self.errors.append)
        self.page.goto(url)
        self.until("result")

    def until(self, *texts, without=(), panel="curve"):
        """Wait for an answer with these texts, and return its panel."""
        found = self.page.locator(f"#{panel}-panel[aria-busy=false]")
        for text in texts:
            found = found.filter(has_text=text)
        for text in without:
            found = found.filter(has_not_text=text)
        found.wait_for()
        return found

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(label=option)

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)
        self.page.keyboard.press("Enter")

    def download(self, kind, panel="curve"):
        with self.page.expect_download() as started:
            self.page.click(f"#{panel}_{kind}")
        return started.value.path()

    def table(self, panel="curve"):
        return pd.read_csv(self.download("table", panel))

    def copied(self, panel="curve"):
        self.page.click(f"#{panel}-panel .copy")
        return self.page.evaluate("navigator.clipboard.readText()")

    def drawn(self, panel="curve"):
        """The estimates that pointing at the figure tells."""
        marks = self.page.locator(f"#{panel}-panel svg [aria-label*='estimate: ']")
        told = marks.evaluate_all("marks => marks.map(mark => mark.ariaLabel)")
        return [float(re.search(r"estimate: ([^ ]+?)(?:, |$)", text)[1]) for text in told]
