"""Reading a report back."""

import base64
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
