"""The HTML pages, made from the templates in `resources/pages`."""

from fieldsearch.base.locations import bundled
from fieldsearch.base.wording import printable


def render(name: str, /, **values: object) -> str:
    """Fill in the template with this file name, and return the page. Every value is escaped."""
    import jinja2  # It is slow to import, and few commands need it.

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("resources") / "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return printable(templates.get_template(name).render(values))
