"""The HTML of the report and of notebook displays. These templates escape all of users' text."""

from functools import cache

import jinja2


@cache
def _create_environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__name__, ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render_template(template: str, /, **values: object) -> str:
    return _create_environment().get_template(template).render(values)
