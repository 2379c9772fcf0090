"""The recipes: whatever the files in `operators/` hold."""

from importlib import import_module
from pkgutil import iter_modules

from . import operators
from .recipe import Recipe

RECIPES: dict[str, Recipe] = {
    recipe.op: recipe
    for module in iter_modules(operators.__path__)
    for recipe in import_module(f"{operators.__name__}.{module.name}").RECIPES
}
