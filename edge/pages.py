"""Printable HTML pages, from the bundled templates. Blocking."""

from collections.abc import Iterator

from edge.files.bundled import TEMPLATES

PAGE_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


def render(template: str, **values: object) -> str:
    return "".join(render_in_pieces(template, **values))


def render_in_pieces(template: str, **values: object) -> Iterator[str]:
    import jinja2  # most stations never print a page

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).generate(values)
