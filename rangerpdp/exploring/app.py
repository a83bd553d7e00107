"""The Shiny app: it reads the controls, and hands the work to another thread."""

from __future__ import annotations

import asyncio
import tempfile
import warnings
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import vl_convert
from shiny import App, Inputs, Outputs, Session, reactive, render, ui
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route

from rangerpdp.errors import InputError, RangerPDPError, RangerPDPWarning
from rangerpdp.exploring import controls
from rangerpdp.exploring.lesson import lesson_view
from rangerpdp.exploring.segments import Condition
from rangerpdp.exploring.setting import Setting
from rangerpdp.exploring.views import Choice, View, case_view, curve_view
from rangerpdp.exploring.work import Work
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.plots.rulers import without_totals
from rangerpdp.plots.vega import as_vega


def application(setting: Setting, work: Work, token: str, language: str) -> Starlette:
    """The page, under the token."""
    script = cache(vl_convert.javascript_bundle)

    def vega(request: Any) -> Response:
        return Response(script(), media_type="text/javascript")

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        _Visit(setting, work, input, session).wire()

    shiny = App(
        controls.page(setting, language), server, static_assets=Path(__file__).parent / "static"
    )
    return Starlette(routes=[Route(f"/{token}/vega.js", vega), Mount(f"/{token}", shiny)])


@dataclass
class _Panel:
    """One figure of the page. A newer request takes the place of an older one."""

    name: str
    setting: Setting
    work: Work
    session: Session
    view: View | None = None
    _asked: Any = None
    _task: asyncio.Task[None] | None = None

    def show(self, language: str, make: Callable[..., View] | None, *arguments: Any) -> None:
        if (asked := (language, make, arguments)) != self._asked:
            self._asked = asked
            if self._task:
                self._task.cancel()
            job = make and partial(self._answer, language, make, *arguments)
            self._task = asyncio.create_task(self._send(job))

    def _answer(self, language: str, make: Callable[..., View], choice: Choice, *more: Any) -> Any:
        with warnings.catch_warnings(
            record=True, action="always", category=RangerPDPWarning
        ) as caught:
            if not choice.models:
                raise InputError("Choose a model.")
            view = make(self.setting, choice, *more)
            figure = view.figure()
        notes = [*view.notes, *(str(w.message) for w in caught if w.category is RangerPDPWarning)]
        return view, {
            "spec": as_vega(without_totals(figure)),
            "caption": figure.caption,
            "notes": " ".join(dict.fromkeys(notes)),
            "call": view.code(language),
        }

    async def _send(self, job: Callable[[], Any] | None) -> None:
        self.view, message = None, {}
        if job:
            await self.session.send_custom_message("waiting", {"panel": self.name})
            try:
                self.view, message = await asyncio.wrap_future(self.work.submit(job))
            except Exception as error:
                known = isinstance(error, RangerPDPError)
                message = {"problem": str(error) if known else f"This failed: {error!r}"}
        await self.session.send_custom_message("answer", {"panel": self.name, **message})

    def offer_downloads(self) -> None:
        def table(view: View) -> bytes:
            return to_csv(view.result.data).encode("utf-8-sig")

        def figure(view: View) -> bytes:
            with tempfile.TemporaryDirectory() as folder:
                view.result.save(
                    path := Path(folder, "f.png"), **self.setting.results.of(view.drawing)
                )
                return path.read_bytes()

        self._offer("table", "csv", table)
        self._offer("figure", "png", figure)

    def _offer(self, kind: str, suffix: str, content: Callable[[View], bytes]) -> None:
        @self.session.output(id=f"{self.name}_{kind}", suspend_when_hidden=False)
        @render.download_button(filename=f"{self.name}.{suffix}")
        async def download() -> AsyncIterator[bytes]:
            if self.view:
                yield await asyncio.wrap_future(self.work.submit(partial(content, self.view)))


@dataclass
class _Visit:
    """One open page."""

    setting: Setting
    work: Work
    input: Inputs
    session: Session
    #: Controls that come and go never share a key, or one would start with another's value.
    keys: Any = field(default_factory=count)

    def value(self, key: str, otherwise: Any) -> Any:
        """That of a control which may not be on the page yet."""
        return self.input[key]() if self.input[key].is_set() else otherwise

    def condition(self, key: str, name: str) -> Condition:
        column = self.setting.columns[name][0]
        if column.discrete:
            levels = self.value(key, range(len(column.level_values)))
            return Condition(name, tuple(map(int, levels or ())))
        return Condition(name, ends=(self.value(f"{key}_low", ""), self.value(f"{key}_high", "")))

    def choice(self) -> Choice:
        setting, given = self.setting, self.input
        features = [setting.features[int(k)] for k in (given.feature(), given.second()) if k]
        return Choice(
            tuple(dict.fromkeys(features)),
            tuple(list(setting.models)[int(k)] for k in given.models() or ()),
            int(given.output()),
            setting.scales[int(given.scale())],
            frozenset(given.switches() or ()),
        )

    def wire(self) -> None:
        setting, given, names = self.setting, self.input, list(self.setting.columns)
        curve, case = (_Panel(name, setting, self.work, self.session) for name in ("curve", "case"))
        narrowed: reactive.Value[dict[str, str]] = reactive.value({})
        curve.offer_downloads()
        case.offer_downloads()

        @reactive.effect
        @reactive.event(given.narrow)
        def narrow() -> None:
            narrowed.set(narrowed() | {f"condition{next(self.keys)}": names[int(given.column())]})

        @reactive.effect
        @reactive.event(given.widen)
        def widen() -> None:
            narrowed.set({})

        @reactive.effect
        @reactive.event(given.picked)
        def pick() -> None:
            ui.update_numeric("case", value=given.picked())

        @render.ui
        def conditions() -> Any:
            boxes = narrowed()
            with reactive.isolate():
                return [
                    controls.condition_box(setting, k, self.condition(k, n))
                    for k, n in boxes.items()
                ]

        @reactive.calc
        def editable() -> dict[str, str]:
            """By key, the features of the chosen case that have a control."""
            if given.case() not in range(1, len(setting.frame) + 1):
                return {}
            return {
                f"value{next(self.keys)}": name for name in setting.features[: controls.EDITABLE]
            }

        @render.ui
        def values() -> Any:
            return [
                controls.value_box(setting, k, n, given.case() - 1) for k, n in editable().items()
            ]

        @reactive.effect
        def show_curve() -> None:
            if step := given.step():
                curve.show(
                    given.language(), lesson_view, self.choice(), given.case() or 1, int(step)
                )
                return
            color = names[int(given.color())] if given.color() else None
            met = tuple(self.condition(key, name) for key, name in narrowed().items())
            curve.show(
                given.language(), curve_view, replace(self.choice(), color=color, conditions=met)
            )

        @reactive.effect
        def show_case() -> None:
            edits: dict[str, str] = {}
            for key, name in editable().items():
                own = controls.text_of(setting, name, given.case() - 1)
                edits |= {name: text} if (text := self.value(key, own)) != own else {}
            make = None if given.case() is None else case_view
            case.show(given.language(), make, self.choice(), given.case(), edits)
