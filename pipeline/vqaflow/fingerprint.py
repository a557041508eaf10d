"""A hash of the code that a function can reach, so that editing it reruns its stage.

It follows names from one top-level definition of the package to the next, without importing
anything. Comments, docstrings, formatting and unrelated definitions do not count, which spares
hours of feature extraction when something else changes.
"""

import ast
import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
Name = tuple[str, str]  # a module, and a top-level name in it


@dataclass(frozen=True)
class _Module:
    definitions: dict[str, list[ast.stmt]]  # statements that bind no name are under ""
    imports: dict[str, Name]


@cache
def fingerprint(module: str, function: str, package: Path = PACKAGE) -> str:
    if function not in _parse(package, module).definitions:
        raise LookupError(f"{module} does not define {function}")
    seen: set[Name] = set()
    pending, code = [(module, function)], set()
    while pending:
        if (current := pending.pop()) in seen:
            continue
        seen.add(current)
        source, used = _definition(package, *current)
        code.add(source)
        pending += used
    return hashlib.sha256("\n".join(sorted(code)).encode()).hexdigest()[:16]


@cache
def _definition(package: Path, module: str, name: str) -> tuple[str, list[Name]]:
    """A name's source, and the names that it uses."""
    parsed = _parse(package, module)
    if name in parsed.imports:
        origin = parsed.imports[name]
        is_external = origin[0].partition(".")[0] != package.name
        return f"{name} = {'.'.join(origin)}" if is_external else "", [origin]
    statements, used = parsed.definitions.get(name, []), [(module, "")]
    for node in (node for statement in statements for node in ast.walk(statement)):
        match node:
            case ast.Name(other):
                used.append((module, other))
            case ast.Attribute(ast.Name(owner), attribute) if owner in parsed.imports:
                used.append((".".join(parsed.imports[owner]), attribute))
            case ast.ImportFrom(str(other), aliases):
                used += [(other, alias.name) for alias in aliases]
    return "\n".join(map(_serialize, statements)), used


def _serialize(node: object) -> str:
    """A syntax tree as text that does not depend on the Python version.

    ast.unparse and ast.dump do. A field that a later version adds is empty in older syntax.
    """
    match node:
        case ast.Constant(value):
            return ascii(value)
        case ast.AST():
            fields = (f"{name}={_serialize(v)}" for name, v in sorted(ast.iter_fields(node)) if v)
            return f"{type(node).__name__}({','.join(fields)})"
        case list():
            return f"[{','.join(map(_serialize, node))}]"
        case _:
            return ascii(node)


@cache
def _parse(package: Path, module: str) -> _Module:
    """An empty module stands for anything outside the package."""
    parsed = _Module(defaultdict(list), {})
    top, *rest = module.split(".")
    path = package.joinpath(*rest)
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if top != package.name or not file.is_file():
        return parsed

    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    for statement in tree.body:
        match statement:
            case ast.ImportFrom(str(other), aliases):
                parsed.imports.update({a.asname or a.name: (other, a.name) for a in aliases})
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                parsed.definitions[name].append(statement)
            case ast.Assign() | ast.AnnAssign():
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                        parsed.definitions[node.id].append(statement)
            case ast.Import(aliases):
                for alias in aliases:
                    owner, _, name = alias.name.rpartition(".")
                    if alias.asname:
                        parsed.imports[alias.asname] = (owner, name)
            case _:
                parsed.definitions[""].append(statement)
    return parsed
