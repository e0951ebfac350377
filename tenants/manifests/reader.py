"""Turns the bytes of a YAML or JSON file into plain documents."""

import json
import re
from collections.abc import Hashable
from typing import Any, NoReturn

import yaml
from yaml.constructor import SafeConstructor

from tenants.spec.errors import FieldError, InvalidError, echo

MAX_BYTES = 2 * 2**20
MAX_DEPTH = 40
MAX_NODES = 200_000

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_TAG = "tag:yaml.org,2002:"
_LONGEST_NUMBER = 100
_NOT_DECIMAL = re.compile(r":|^[-+]?0[0-9_]+$")
_JSON = json.JSONDecoder()
_JSON_OPENING = re.compile(r"[ \t\r\n]*(?=[{\[])")
_ESCAPE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SURROGATE_PAIR = re.compile(r"(\\ud[89ab]..\\ud[c-f]..)|\\.", re.I)


def _refuse(message: str, mark: Any = None) -> NoReturn:
    place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
    raise InvalidError([FieldError("", place + message)])


def _number(loader: SafeConstructor, node: yaml.ScalarNode) -> object:
    """YAML 1.1 reads 010 as 8 and 1:30 as 90, which nobody means. Huge numbers cost too much to convert."""
    text = loader.construct_scalar(node)
    if len(text) > _LONGEST_NUMBER or _NOT_DECIMAL.search(text):
        return text
    number = SafeConstructor.yaml_constructors[node.tag](loader, node)
    return int(number) if isinstance(number, float) and number.is_integer() else number


class _Loader(yaml.CSafeLoader):
    """Builds only what JSON can hold, and refuses a key that would silently replace another."""

    yaml_constructors = {
        **{_TAG + name: SafeConstructor.yaml_constructors[_TAG + name] for name in ("null", "bool")},
        **{_TAG + name: SafeConstructor.yaml_constructors[_TAG + name] for name in ("seq", "map")},
        **dict.fromkeys((_TAG + "int", _TAG + "float"), _number),
        **dict.fromkeys(
            (_TAG + "str", _TAG + "timestamp", _TAG + "value"), SafeConstructor.construct_yaml_str
        ),
        None: SafeConstructor.construct_undefined,
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._checked: set[Hashable] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Once only: flattening adds the merged keys, which the map's own may override.
        if node not in self._checked:
            self._checked.add(node)
            seen = set()
            for key, _ in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    _refuse("a key must be plain text", key.start_mark)
                if key.tag == _TAG + "merge":
                    continue
                if key.value in seen:
                    _refuse(f"the key {echo(key.value)} appears twice", key.start_mark)
                seen.add(key.value)
                key.tag = _TAG + "str"
        super().flatten_mapping(node)


class _Decoder(yaml.reader.Reader):
    # JSON may hold characters that YAML may not, so the rest are checked after `_json_as_yaml`.
    NON_PRINTABLE = re.compile("\0")  # type: ignore[misc]


def decode(data: bytes) -> str:
    try:
        text: str = _Decoder(data).buffer.removesuffix("\0")
    except yaml.reader.ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        _refuse(f"line {line}: the file is not valid UTF-8; save it as UTF-8")
    # Joining files with `cat` leaves a byte order mark at the start of each.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def _check_size(text: str) -> None:
    """Measures the documents as they would be with aliases expanded, without building them."""
    nodes = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # nodes and depth under each anchor
    unclosed: list[list[Any]] = []  # anchor, nodes before it, depth under it
    for event in yaml.parse(text, _Loader):
        below = 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchored.pop(event.anchor, None)
            unclosed.append([event.anchor, nodes, 1])
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, below = unclosed.pop()
            anchored[anchor] = (nodes - before, below)
        elif isinstance(event, yaml.ScalarEvent):
            # Long text weighs more, or a few aliases of it could fill the memory.
            weight = 1 + len(event.value) // 64
            anchored[event.anchor] = (weight, 0)
            nodes += weight
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                _refuse(f"the alias *{event.anchor} refers to no finished anchor", event.start_mark)
            size, below = anchored[event.anchor]
            nodes += size
        if unclosed:
            unclosed[-1][2] = max(unclosed[-1][2], below + 1)
        if len(unclosed) + below > MAX_DEPTH:
            _refuse(_TOO_DEEP, event.start_mark)
        if nodes > MAX_NODES:
            _refuse(f"more than {MAX_NODES:,} values, counting each use of an alias", event.start_mark)


def _json_values(text: str) -> list[str]:
    """Splits the text into its JSON values. Returns none unless all of the text is JSON."""
    values: list[str] = []
    start = 0
    while opening := _JSON_OPENING.match(text, start):
        try:
            _, stop = _JSON.raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            return []
        values.append(text[start:stop])
        start = stop
    return values if not text[start:].strip() else []


def _json_as_yaml(text: str) -> str:
    """Rewrites the JSON that YAML cannot read: some characters, and several values as jq prints them.

    Line numbers do not change.
    """
    values = _json_values(text)
    if not values:
        return text
    text = values[0] if len(values) == 1 else f"[{','.join(values)}]"
    text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[1]}"') if pair[1] else pair[0], text)
    return _ESCAPE_IN_YAML.sub(lambda char: f"\\u{ord(char[0]):04x}", text).replace("\t", " ")


def _likely_cause(text: str, mark: Any) -> str | None:
    """Explains the mistakes that are hard to see, or that the parser describes poorly."""
    lines = text.splitlines()
    if not mark or mark.line >= len(lines):
        return None
    line = lines[mark.line]
    if "\t" in line[: mark.column + 1]:
        return "YAML does not allow a tab here; indent with spaces"
    if line.startswith("```"):
        return "this is Markdown's code fence; remove it"
    # The parser may notice only on the next line, and takes a file's opening comment for text.
    for number in (mark.line, max(mark.line - 1, 0), 0):
        if "\xa0" in lines[number]:
            return f"line {number + 1} has a no-break space, as text from a web page does; type a plain one"
        if lines[number].lstrip().startswith(("//", "/*")):
            return f"line {number + 1} has a comment, which must start with #"
    return None


def read_documents(data: bytes) -> list[Any]:
    """Every document that is not empty. Raises InvalidError with the place of the first mistake."""
    if len(data) > MAX_BYTES:
        _refuse(f"the file is larger than {MAX_BYTES // 2**20} MiB")
    text = _json_as_yaml(decode(data))
    try:
        _check_size(text)
        return [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        if "nesting depth" in (error.problem or ""):  # libyaml reads ahead, and has a limit of its own
            _refuse(_TOO_DEEP, mark)
        _refuse(_likely_cause(text, mark) or ", ".join(filter(None, (error.problem, error.context))), mark)
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        _refuse(f"line {line}: {error.reason}")
    except (ValueError, LookupError) as error:  # a value that its tag cannot hold, such as `!!int x`
        _refuse(f"a value cannot be read: {echo(str(error))}")


class _Dumper(yaml.CSafeDumper):
    """Also quotes the text that PyYAML reads as text, but kubectl as a boolean or a number."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # Only double quotes escape these line breaks. Written raw, they are read back as a space.
        return super().represent_scalar(tag, value, '"' if re.search("[\x85\u2028\u2029]", value) else style)


_Dumper.add_implicit_resolver(_TAG + "bool", re.compile(r"[yYnN]$"), list("yYnN"))
_Dumper.add_implicit_resolver(
    _TAG + "float", re.compile(r"[-+]?([0-9_.]+([eE][-+]?[0-9]+)?|0o[0-7]+)$"), list("-+.0123456789")
)


def to_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
