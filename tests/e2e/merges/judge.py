"""Prints what a migration tool would refuse in a merged tree, and in neither of its parents.

Usage: judge.py GLOB MERGED PARENT PARENT. It reads whole trees as the tools do, and shares no code
with Presence. Django and Alembic refuse a graph with two heads, and the others a version that two
migrations have.
"""

import ast
import collections
import fnmatch
import posixpath
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Values = dict[str, list[Any]]

VERSIONS = [r"V([\d._]+?)__(.*)\.\w+", r"(\d+)_(.*)\.(?:up|down)\.\w+", r"(\d+)_(.*)\.(?:rb|sql)"]


def git(*arguments: str, given: bytes = b"") -> bytes:
    return subprocess.run(["git", *arguments], input=given, capture_output=True, check=True).stdout


def read(blobs: list[str]) -> Iterator[bytes]:
    output = git("cat-file", "--batch", given="".join(blob + "\n" for blob in blobs).encode())
    start = 0
    for _ in blobs:
        header_end = output.index(b"\n", start)
        end = header_end + 1 + int(output[start:header_end].split()[2])
        yield output[header_end + 1 : end]
        start = end + 1


def assignments(source: bytes) -> Values:
    """The literal values that a module or its classes assign. Of a list, the literal members."""
    values: Values = {}
    try:
        body = ast.parse(source).body
    except SyntaxError:
        return values
    members = [inner for outer in body if isinstance(outer, ast.ClassDef) for inner in outer.body]
    for statement in body + members:
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)):
            continue
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        found: list[Any] = []
        values[ast.unparse(target)] = found
        value: Any = statement.value
        for member in getattr(value, "elts", [value]):
            try:
                found.append(ast.literal_eval(member))
            except (ValueError, TypeError):
                pass
    return values


def heads(folder: str, modules: list[tuple[str, Values]]) -> set[str]:
    app = posixpath.basename(posixpath.dirname(folder))
    names = set()
    followed = set()
    for name, values in modules:
        if "down_revision" in values:
            names.update(values["revision"])
            followed.update(values["down_revision"])
        elif "dependencies" in values and "replaces" not in values:
            names.add(name.removesuffix(".py"))
            followed.update(parent for label, parent in values["dependencies"] if label == app)
    return names - followed


def faults(tree: str, glob: str, parsed: dict[str, Values]) -> dict[str, set[str]]:
    """Maps each place in which one thing may be to the things that are there."""
    listing = git("ls-tree", "-r", "-z", tree).decode(errors="replace").split("\0")[:-1]
    files = {line.split("\t")[1]: line.split()[2] for line in listing}
    files = {path: blob for path, blob in files.items() if fnmatch.fnmatch(path, glob)}
    unread = [blob for path, blob in files.items() if path.endswith(".py") and blob not in parsed]
    parsed.update(zip(unread, map(assignments, read(unread))))

    places = collections.defaultdict(set)
    modules = collections.defaultdict(list)
    for path, blob in files.items():
        folder, name = posixpath.split(path)
        if name.endswith(".py"):
            modules[folder].append((name, parsed[blob]))
        elif match := next(filter(None, (re.fullmatch(form, name) for form in VERSIONS)), None):
            version = ".".join(str(int(part)) for part in re.split(r"[._]+", match[1]))
            places[f"{folder} version {version}"].add(match[2])
    for folder, found in modules.items():
        places[f"{folder} heads"] = heads(folder, found)
    return places


def main(glob: str, *trees: str) -> None:
    parsed: dict[str, Values] = {}
    merged, *parents = (faults(tree, glob, parsed) for tree in trees)
    for place, things in merged.items():
        if len(things) > max(1, *(len(parent[place]) for parent in parents)):
            print(place, *sorted(things))


main(*sys.argv[1:])
