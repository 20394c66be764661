"""Sections as HTML, and the one self-contained page that holds them."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from countbridge._report.blocks import Block, Chapter, Section


@dataclass(frozen=True)
class RenderedChapter:
    """A chapter whose blocks have become HTML."""

    title: str
    html: str


@dataclass(frozen=True)
class RenderedSection:
    """A section in the form that is stored, so that either study can rebuild the page alone."""

    title: str
    findings: str
    chapters: Sequence[RenderedChapter]
    warning: str = ""


def render_section(section: Section) -> RenderedSection:
    """Turn a section's blocks into HTML."""
    chapters = [_render_chapter(chapter) for chapter in section.chapters]
    return RenderedSection(section.title, _render_blocks(section.findings), chapters)


def render_page(corpus: str, sections: Sequence[RenderedSection], making: Chapter) -> str:
    """The whole page. `making` is its last chapter."""
    template = _templates().get_template("page.html.j2")
    return template.render(
        corpus=corpus,
        sections=sections,
        making=_render_chapter(making),
        style=Markup(_asset("page.css")),
        script=Markup(_asset("page.js")),
    )


def _render_chapter(chapter: Chapter) -> RenderedChapter:
    return RenderedChapter(chapter.title, _render_blocks(chapter.blocks))


def _render_blocks(blocks: Sequence[Block]) -> str:
    return _templates().get_template("blocks.html.j2").render(blocks=blocks)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters.update(
        kind=lambda block: type(block).__name__,
        prose=_prose,
        base64=lambda content: base64.b64encode(content).decode(),
    )
    return templates


def _asset(name: str) -> str:
    return (files("countbridge._report") / "templates" / name).read_text(encoding="utf-8")


def _prose(text: str) -> Markup:
    """Escaped text, with what stands between backticks set as code."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if position % 2 else part
        for position, part in enumerate(parts)
    )
