"""The templates' engine. In a page, whatever is not a template's own text is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from cder import __version__
from cder.reporting.reasons import ADVICE, PURPOSE, TIERS
from cder.reporting.rows import distinct, grouped
from cder.reporting.wording import NOTHING, counted, number, p_value

TEMPLATES = Path(__file__).with_name("templates")


def environment(templates: Path = TEMPLATES) -> Environment:
    engine = Environment(
        loader=FileSystemLoader(templates),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        finalize=lambda value: NOTHING if value is None else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    engine.filters |= {"number": number, "p": p_value, "counted": counted, "code": _with_code}
    engine.filters |= {"grouped": grouped, "distinct": distinct}
    engine.globals |= {"ADVICE": ADVICE, "PURPOSE": PURPOSE, "TIERS": TIERS, "version": __version__}
    return engine


def _with_code(text: str) -> Markup:
    """For our own sentences, in which backticks stand around the names of settings."""
    parts = text.split("`")
    parts[1::2] = [Markup("<code>{}</code>").format(part) for part in parts[1::2]]
    return Markup().join(parts)
