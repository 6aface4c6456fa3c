"""HTML that the report and the trial's page share."""

import base64
from collections.abc import Iterable
from datetime import timedelta
from html import escape
from importlib.resources import files
from string import Template

from towerwatch.judgement.settings import PolicySettings


class Html(str):
    """Markup. Any other text is escaped on its way into a page."""


def html(*parts: object) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *parts: object, **attributes: object) -> Html:
    """`class_` stands for `class`, and `data_to` for `data-to`."""
    listed = "".join(f' {key.rstrip("_").replace("_", "-")}="{html(v)}"' for key, v in attributes.items())
    return Html(f"<{name}{listed}>{html(*parts)}</{name}>")


def row(*cells: object, **attributes: object) -> Html:
    return tag("tr", *(tag("td", cell) for cell in cells), **attributes)


def table(columns: Iterable[str], rows: Iterable[Html], **attributes: object) -> Html:
    head, body = tag("tr", *(tag("th", name) for name in columns)), html(*rows)
    return tag("table", head, body, **attributes) if body else tag("p", "None.")


def key(style: str, *text: object) -> Html:
    return tag("span", *text, class_=f"key {style}")


def picture(jpeg: bytes, description: str) -> Html:
    return Html(
        f'<img alt="{html(description)}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
    )


def warnings(texts: Iterable[str]) -> Html:
    return html(*(tag("p", text, class_="warning") for text in texts))


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def thresholds(policies: Iterable[PolicySettings]) -> Html:
    """Those that differ from today's defaults come first, and are marked."""
    used = [dict(policy) for policy in dict.fromkeys(policies)]
    changed, kept = [], []
    for name, default in PolicySettings():
        values = dict.fromkeys(policy[name] for policy in used)
        if values.keys() == {default}:
            kept.append(f"{name} = {default}")
        else:
            changed.append(row(f"policy.{name}", " or ".join(map(str, values)), default))
    differences = table(("Changed", "Value", "Default"), changed) if changed else ""
    return html(differences, tag("p", "At their defaults: ", ", ".join(kept), class_="note"))


def fill(package: str, **parts: object) -> str:
    """A package's `page.html`."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    page = Template(files(package).joinpath("page.html").read_text(encoding="utf-8"))
    return page.substitute({name: html(part) for name, part in parts.items()}, style=style)
