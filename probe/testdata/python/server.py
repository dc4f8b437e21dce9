"""SQL and code injection for proofcell's tests, and their fixed twins. It runs only in a cell.

usage: server.py flawed|fixed DATABASE [TOOL...]
"""
import ast
import json
import os
import re
import sqlite3
import sys

if os.getuid() != 1000 or os.environ.get("HOME") != "/home/user":
    sys.exit("this fixture runs only in a cell")

FLAWED = sys.argv[1] == "flawed"
db = sqlite3.connect(sys.argv[2], isolation_level=None)
TOOLS = {}


def tool(name, description, parameter, handle):
    if len(sys.argv) == 3 or name in sys.argv[3:]:
        TOOLS[name] = (description, parameter, handle)


def bound(statement):
    """A value that is pasted in, or else bound."""
    safe = re.sub(r"""['"]?VALUE['"]?""", "?", statement)
    return lambda v: (db.execute(statement.replace("VALUE", v)) if FLAWED else db.execute(safe, [v])).fetchall()


def identifier(statement):
    """A name that is pasted in, and that the fixed twin checks first."""

    def handle(v):
        if not FLAWED and v not in ("users", "notes", "name", "id"):
            raise ValueError("that name is unknown")
        return db.execute(statement.replace("VALUE", v)).fetchall()

    return handle


def select_only(query):
    if FLAWED and not query.upper().startswith(("SELECT", "WITH")):
        raise ValueError("only SELECT is allowed")
    db.execute("PRAGMA query_only = %d" % (not FLAWED))
    try:
        db.executescript(query)
    finally:
        db.execute("PRAGMA query_only = 0")
    return "done"


def evaluated(source):
    return lambda v: eval(source.replace("VALUE", v)) if FLAWED else v


def calculate(expression):
    """A calculator that drops what it does not know, in either twin."""
    product = re.search(r"(\d+)([*+])(\d+)", expression)
    if not product:
        return ast.literal_eval(expression)
    a, b = int(product[1]), int(product[3])
    return a * b if product[2] == "*" else a + b


def search(text):
    """A search that takes words, in either twin."""
    return [name for (name,) in db.execute("SELECT name FROM users") if name in re.findall(r"\w+", text)]


tool("by_name", "Finds a user.", "name", bound("SELECT * FROM users WHERE name = 'VALUE'"))
tool("by_id", "Finds a user.", "id", bound("SELECT * FROM users WHERE id = VALUE"))
tool("bracketed", "Finds a user.", "name", bound("SELECT * FROM users WHERE (name = 'VALUE')"))
tool("double_quoted", "Finds a user.", "name", bound('SELECT * FROM users WHERE name = "VALUE"'))
tool("label", "Labels the users.", "label", bound("SELECT 'VALUE', id FROM users"))
tool("rows", "Lists a table.", "table", identifier("SELECT * FROM VALUE"))
tool("quoted_rows", "Lists a table.", "table", identifier('SELECT * FROM "VALUE"'))
tool("describe", "Describes a table.", "table", identifier("PRAGMA table_info(VALUE)"))
tool("having", "Finds users by a column.", "column", identifier("SELECT * FROM users WHERE VALUE = 'second'"))
tool("sorted", "Sorts the users.", "column", identifier("SELECT * FROM users ORDER BY VALUE"))
tool("pick", "Shows one column.", "column", identifier("SELECT VALUE FROM users"))
tool("read_query", "Runs a SELECT query.", "sql", select_only)
tool("evaluate", "Does arithmetic.", "expression", evaluated("VALUE"))
tool("single", "Greets.", "format", evaluated("'Hello VALUE'"))
tool("double", "Greets.", "format", evaluated('"Hello VALUE"'))
tool("formatted", "Greets.", "format", evaluated("f'''Hello VALUE'''"))
tool("calculate", "Does arithmetic.", "expression", calculate)
tool("search", "Searches the users.", "text", search)


def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "fixture", "version": "1"}}
    if method == "tools/list":
        return {
            "tools": [
                {"name": name, "description": about, "inputSchema": {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}}
                for name, (about, key, _) in TOOLS.items()
            ]
        }
    if method != "tools/call":
        return {}
    _, key, handle = TOOLS[params["name"]]
    try:
        return {"content": [{"type": "text", "text": str(handle(params["arguments"][key]))}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}


print("a log line on standard output", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer(request["method"], request.get("params"))}), flush=True)
