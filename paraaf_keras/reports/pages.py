"""Self-contained HTML pages."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(loader=PackageLoader("paraaf_keras.reports"), autoescape=True, undefined=StrictUndefined)


def render_page(template_name: str, **values: object) -> str:
    """Fill a template of `reports/templates`. Every value is escaped unless the template marks it safe."""
    return _TEMPLATES.get_template(template_name).render(values)
