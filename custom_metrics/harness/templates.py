"""Fill a YAML's templates from a row."""

from functools import cache
from typing import Any

import jinja2
from lm_eval import utils

from custom_metrics.data.columns import Row, plain_name
from custom_metrics.data.docs import own_columns
from custom_metrics.messages import UsageError, some

# As lm-eval's, except that a null cell is blank.
_ENVIRONMENT = jinja2.Environment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=lambda value: "" if value is None else value
)
_ENVIRONMENT.filters.update(utils.env.filters)  # such as regex_replace


@cache  # lm-eval compiles a template again for every row
def _template(source: str) -> Any:
    template = _ENVIRONMENT.from_string(source)
    template.globals = dict(template.globals)  # a ChainMap, which every render would copy key by key
    return template


def _rendered(source: str, row: Row) -> Any:
    try:
        return _template(source).render({"doc": row} | row)  # doc['Correct Answer'] reaches any name
    except (TypeError, ValueError, ArithmeticError) as error:  # as from {{problem + 1}}
        raise jinja2.TemplateError(str(error)) from None


def _items(specs: list[Any], row: Row) -> list[Any]:
    """A list of columns or of templates. In ["yes", "label"], a word that happens to name a column is a word."""
    if all(isinstance(spec, str) and spec in row for spec in specs):
        return [row[spec] for spec in specs]
    return [field(spec, row) if "{{" in str(spec) else spec for spec in specs]


def field(spec: Any, row: Row, *, may_be_text: bool = False) -> Any:
    """The value of a YAML's column, template, function, list or constant. A word is a column, unless `may_be_text`."""
    row = own_columns(row)
    if isinstance(spec, list):
        return _items(spec, row)
    try:
        if callable(spec):
            return spec(row)
        if not isinstance(spec, str):
            return spec
        if spec in row or plain_name(spec) in row:
            return row[spec if spec in row else plain_name(spec)]
        if spec.isidentifier() and not may_be_text:
            raise KeyError(spec)
        return _rendered(spec, row)
    except (jinja2.TemplateError, KeyError) as error:
        name = getattr(spec, "__name__", None) or spec[:60]
        cause = f"{error} is undefined" if isinstance(error, KeyError) else error
        raise UsageError(f"Cannot fill the template {name!r}: {cause}. The columns are: {some(list(row))}.") from None
