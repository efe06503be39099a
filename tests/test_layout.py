"""Rules of the source's layout that no linter holds."""

import ast
import re
from collections import Counter
from pathlib import Path

import fieldsearch

PACKAGE = Path(fieldsearch.__file__).parent
SQL = re.compile(r"\s*(SELECT|INSERT|UPDATE|DELETE FROM|PRAGMA|CREATE) ")


def nodes_of(path):
    return ast.walk(ast.parse(path.read_text("utf-8")))


def test_class_names_are_unique_and_sql_stays_in_the_store():
    class_names = Counter()
    files_with_sql = set()
    for path in PACKAGE.rglob("*.py"):
        for node in nodes_of(path):
            if isinstance(node, ast.ClassDef):
                class_names[node.name] += 1
            elif isinstance(node, ast.Constant) and SQL.match(str(node.value)):
                files_with_sql.add(path.relative_to(PACKAGE))
    assert [name for name, count in class_names.items() if count > 1] == []
    assert {path.parts[0] for path in files_with_sql} == {"store"}
