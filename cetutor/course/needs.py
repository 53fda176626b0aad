"""Which of a lesson's statements a piece of code needs to have been run."""

import ast
import re
import symtable
from collections.abc import Sequence


def without_magics(code: str) -> str:
    """The code, with a blank line for each of IPython's own commands."""
    return re.sub(r"(?m)^[%!].*", "", code)


def statements(code: str) -> list[str]:
    """The top-level statements of a cell, each as it was written. None, if it is not Python."""
    code = without_magics(code)
    try:
        symtable.symtable(code, "cell", "exec")
    except (SyntaxError, ValueError):
        return []
    lines, found = code.split("\n"), []
    for node in ast.parse(code).body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        found.append("\n".join(lines[first - 1 : node.end_lineno]))
    return found


def reads(code: str) -> set[str]:
    """The global names that the code uses, in its functions too."""
    return _read_in(symtable.symtable(code, "cell", "exec"))


def binds(code: str) -> set[str]:
    """The global names that the code assigns, defines or imports."""
    symbols = symtable.symtable(code, "cell", "exec").get_symbols()
    return {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}


def needed(earlier: Sequence[str], names: set[str]) -> set[int]:
    """The positions of the statements in `earlier` that give `names` their last values."""
    chosen = set()
    for position, statement in reversed(list(enumerate(earlier))):
        changed = _changes(statement)
        if names & (binds(statement) | changed):
            chosen.add(position)
            names = (names - binds(statement)) | reads(statement) | changed
    return chosen


def _read_in(scope: symtable.SymbolTable) -> set[str]:
    own = [each for each in scope.get_symbols() if each.is_global() and each.is_referenced()]
    return {each.get_name() for each in own}.union(*map(_read_in, scope.get_children()))


def _changes(statement: str) -> set[str]:
    """The names whose objects may change in place: `x[0] = 1`, `x += 1` or `x.append(1)`."""
    tree, targets = ast.parse(statement), []
    if isinstance(tree.body[0], ast.FunctionDef | ast.ClassDef):
        return set()
    for node in ast.walk(tree):
        match node:
            case (
                ast.Subscript(value=target, ctx=ast.Store())
                | ast.Attribute(value=target, ctx=ast.Store())
                | ast.AugAssign(target=target)
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name() as target)))
            ):
                targets.append(target)
    return {each.id for each in targets if isinstance(each, ast.Name)}
