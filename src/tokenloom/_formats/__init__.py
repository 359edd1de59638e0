"""One reader per file format, each giving a spec. The readers are imported when first used."""

from importlib import import_module
from typing import TYPE_CHECKING

from tokenloom._formats.options import SourceOptions

__all__ = ["SourceOptions", "override_settings", "read_source"]

if TYPE_CHECKING:
    from tokenloom._formats.settings.precedence import override_settings
    from tokenloom._formats.sources import read_source
else:

    def __getattr__(name: str) -> object:
        module = {"override_settings": "settings.precedence", "read_source": "sources"}.get(name)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{module}"), name)
