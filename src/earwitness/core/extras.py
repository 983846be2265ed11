"""Optional dependencies."""

from importlib.util import find_spec

from earwitness.core.errors import MissingExtraError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        python = ", and that needs Python 3.14" if extra == "neural" else ""
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra{python}. In earwitness's source folder, run: "
            f'pip install ".[{extra}]"'
        )
