"""Render report sections as HTML and assemble them into one self-contained page."""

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
    """A chapter whose blocks have been rendered as HTML."""

    title: str
    html: str


@dataclass(frozen=True)
class RenderedSection:
    """One study's section of the page, rendered as HTML.

    Rendered sections are stored on disk. When one study changes, the page can then be rebuilt
    without rerunning the other studies.
    """

    title: str
    findings: str  # HTML of the summary that precedes the chapters
    chapters: Sequence[RenderedChapter]
    warning: str = ""  # shown if the section is out of date


def render_section(section: Section) -> RenderedSection:
    chapters = [_render_chapter(chapter) for chapter in section.chapters]
    return RenderedSection(section.title, _render_blocks(section.summary_blocks), chapters)


def render_page(title: str, sections: Sequence[RenderedSection], appendix: Chapter) -> str:
    """Return the HTML of the whole page, with `appendix` as its last chapter."""
    template = _jinja_environment().get_template("page.html.j2")
    return template.render(
        corpus=title,
        sections=sections,
        appendix=_render_chapter(appendix),
        style=Markup(_read_asset("page.css")),
        script=Markup(_read_asset("page.js")),
    )


def _render_chapter(chapter: Chapter) -> RenderedChapter:
    return RenderedChapter(chapter.title, _render_blocks(chapter.blocks))


def _render_blocks(blocks: Sequence[Block]) -> str:
    return _jinja_environment().get_template("blocks.html.j2").render(blocks=blocks)


@cache
def _jinja_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        block_type=lambda block: type(block).__name__,
        inline_code=_render_inline_code,
        base64=lambda content: base64.b64encode(content).decode(),
    )
    return environment


def _read_asset(name: str) -> str:
    return (files("countbridge._report") / "templates" / name).read_text(encoding="utf-8")


def _render_inline_code(text: str) -> Markup:
    """Escape text for HTML, and wrap each span between backticks in `<code>` tags."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if position % 2 else part
        for position, part in enumerate(parts)
    )
