"""Filling in the HTML pages. Whatever is put in is escaped."""

from fieldsearch.base.locations import bundled
from fieldsearch.base.wording import printable


def render(name: str, **values: object) -> str:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("resources") / "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return printable(pages.get_template(name).render(values))
