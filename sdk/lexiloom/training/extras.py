"""Whether the packages of an optional extra are there, told without importing them, which takes seconds."""

from importlib.util import find_spec

from lexiloom.base.errors import PluginError


class Extra:
    """One of lexiloom's extras, and the modules that it installs."""

    def __init__(self, name: str, *modules: str) -> None:
        self._modules = modules
        self.how_to_install = f'Needs the {name} extra: in lexiloom\'s folder, run pip install ".[{name}]".'

    def is_installed(self) -> bool:
        return all(map(find_spec, self._modules))

    def require(self, subject: str) -> None:
        if not self.is_installed():
            raise PluginError(f"{subject} takes {' and '.join(self._modules)}. {self.how_to_install}")
