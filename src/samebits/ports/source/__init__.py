"""The one reader of a Python port's source: its functions, modules, constants and positions."""

from samebits.ports.source.functions import FunctionSource, PortSource, read_function, read_port
from samebits.ports.source.modules import ModuleSource

__all__ = ["FunctionSource", "ModuleSource", "PortSource", "read_function", "read_port"]
