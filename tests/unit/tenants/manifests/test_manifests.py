import codecs
import json
import random
import re

import pytest

from tenants.declared.bundle import read_bundle
from tenants.manifests import reader
from tenants.manifests.reader import MAX_BYTES, MAX_DEPTH, MAX_NODES, read_documents, to_yaml
from tenants.manifests.tenant import manifest
from tenants.spec.errors import InvalidError

CLEAN = """\
apiVersion: allotment.dev/v1
kind: Tenant
metadata:
  name: oil
spec:
  owners:
    - kind: User
      name: zoë@example.com
  namespaceOptions:
    quota: 3
  resourceQuotas:
    items:
      - hard:
          pods: "10"
          cpu: "0.5"
"""
SPEC = {
    "owners": [{"kind": "User", "name": "zoë@example.com"}],
    "namespaceOptions": {"quota": 3},
    "resourceQuotas": {"items": [{"hard": {"pods": "10", "cpu": "0.5"}}]},
}
OIL, GAS = manifest("oil", SPEC), manifest("gas", {})
CRLF = CLEAN.replace("\n", "\r\n")
FROM_KUBECTL = OIL | {
    "metadata": {"name": "oil", "uid": "1", "resourceVersion": "7", "creationTimestamp": None, "labels": {}},
    "status": {"size": 2, "conditions": [{"type": "Ready", "status": "True"}]},
}
AWKWARD = [*map(chr, range(0xA1)), *"\u2028\u2029\ufeff\ufffe\uffff😀", "\\u", "\n---\n", "<<", "null", "no"]


def any_text(draw):
    def piece():
        code = draw.choice([draw.randrange(0xD800), draw.randrange(0xE000, 0x110000)])
        return draw.choice(AWKWARD) if draw.random() < 0.8 else chr(code)

    return "".join(piece() for _ in range(draw.choice([0, 1, 1, 2, 5, 20])))


def any_value(draw, depth=3):
    several = range(draw.randrange(5) if depth else 0)
    return draw.choice(
        [
            lambda: draw.choice([None, True, False, draw.randint(-9, 9), draw.randint(-(2**127), 2**127)]),
            lambda: str(draw.uniform(-1, 1) * 10 ** draw.randint(-20, 9)),
            lambda: any_text(draw),
            lambda: [any_value(draw, depth - 1) for _ in several],
            lambda: {any_text(draw): any_value(draw, depth - 1) for _ in several},
        ]
    )()


def many_values():
    draw = random.Random(6)
    return [{each: f"a{each}b" for each in AWKWARD}, AWKWARD, *(any_value(draw) for _ in range(300))]


def documents(file):
    return read_documents(file.encode() if isinstance(file, str) else file)


def specs(file):
    return {name: spec.as_written() for name, spec in read_bundle(documents(file)).tenants.items()}


def table(cases):
    return [
        pytest.param(*(case if isinstance(case, tuple) else (case,)), id=name) for name, case in cases.items()
    ]


SAVED_FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "comments and empty documents": f"# ours\n---\n---\n# Source: chart\n---\n{CLEAN}...\n---\n",
    "CRLF": CRLF,
    "byte order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "UTF-16 from PowerShell": codecs.BOM_UTF16_LE + CRLF.encode("utf-16-le"),
    "UTF-16, big end first": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "unquoted numbers": CLEAN.replace('"', ""),
    "whole numbers with a point": CLEAN.replace('"10"', "10.0").replace("quota: 3", "quota: 3.0"),
    "anchors": CLEAN.replace("name: oil", "name: oil\n  labels: &h {pods: 1, cpu: 0.5}").replace(
        'cpu: "0.5"', "<<: *h"
    ),
    "JSON": json.dumps(OIL),
    "JSON with tabs and CRLF": json.dumps(OIL, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    "JSON in UTF-16": json.dumps(OIL).encode("utf-16"),
    "kubectl get -o yaml": to_yaml(FROM_KUBECTL),
    "kubectl's List": to_yaml({"apiVersion": "v1", "kind": "List", "items": [FROM_KUBECTL], "metadata": {}}),
    "null for an absent field": CLEAN + "  members:\n",
}


@pytest.mark.parametrize("file", table(SAVED_FORMS))
def test_a_file_means_the_same_however_it_was_saved(file):
    assert specs(file) == {"oil": SPEC}


SEVERAL = {
    "documents": f"{CLEAN}---\n{to_yaml(GAS)}",
    "files with marks, joined by cat": f"\ufeff---\n{CLEAN}\ufeff---\n{to_yaml(GAS)}",
    "a JSON array": json.dumps([OIL, GAS]),
    "JSON values in a row": f"{json.dumps(OIL, indent=2)}\n{json.dumps(GAS)}\n",
    "JSON documents": f"{json.dumps(OIL)}\n---\n{json.dumps(GAS)}",
    "nested and empty lists": json.dumps(
        {
            "kind": "List",
            "items": [OIL, {"kind": "TenantList", "items": [GAS]}, {"kind": "List", "items": None}],
        }
    ),
}


@pytest.mark.parametrize("file", table(SEVERAL))
def test_a_file_may_hold_several_tenants(file):
    assert specs(file) == {"oil": SPEC, "gas": {}}


def test_another_kind_is_skipped_with_a_warning():
    bundle = read_bundle(documents(f"{CLEAN}---\n{{apiVersion: v1, kind: ConfigMap}}"))
    assert list(bundle.tenants) == ["oil"]
    assert bundle.warnings == ["skipped document 2: its kind is ConfigMap, not Tenant"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("10", 10),
        ("0", 0),
        ("0.5", 0.5),
        ("010", "010"),
        ("1:30", "1:30"),
        ("2024-01-02", "2024-01-02"),
        ("=", "="),
        ("{1: a, true: b}", {"1": "a", "true": "b"}),
        pytest.param("0x" + "f" * 5000, "0x" + "f" * 5000, id="huge"),
    ],
)
def test_a_plain_value_is_never_turned_into_another(written, read):
    assert documents(f"x: {written}") == [{"x": read}]


MISTAKES = {
    "duplicate key": (CLEAN + "  owners: []\n", 'line 16, column 3: the key "owners" appears twice'),
    "duplicate key in JSON": ('{"a": 1,\n"a": 2}', 'line 2, column 1: the key "a" appears twice'),
    "a forgotten ---": (CLEAN + CLEAN, 'line 16, column 1: the key "apiVersion" appears twice'),
    "tab": (CLEAN.replace("  name: oil", "\tname: oil"), "line 4, column 1: YAML does not allow a tab here"),
    "no-break space": (CLEAN.replace("apiVersion: ", "apiVersion:\xa0"), "line 1 has a no-break space"),
    "code fence": (f"```yaml\n{CLEAN}```", "line 1, column 1: this is Markdown's code fence"),
    "comment in JSON": ('// ours\n{\n"a": 1}', "line 1 has a comment, which must start with #"),
    "comment inside JSON": ('{\n// ours\n"a": 1}', "line 2 has a comment"),
    "cut short": (json.dumps(OIL)[:-1], "did not find expected ',' or '}'"),
    "Latin-1": (CLEAN.encode("latin-1"), "line 8: the file is not valid UTF-8; save it as UTF-8"),
    "UTF-16 with no mark": (CLEAN.encode("utf-16-le"), "the file is not valid UTF-8; save it as UTF-8"),
    "UTF-32": (CLEAN.encode("utf-32"), "line 1: the file is not valid UTF-8; save it as UTF-8"),
    "control character": ("é: 1\nb: \x01", "line 2: control characters are not allowed"),
    "unknown alias": ("a: *b", "line 1, column 4: the alias *b refers to no finished anchor"),
    "alias of itself": ("a: &a [*a]", "the alias *a refers to no finished anchor"),
    "map as a key": ("name: {{ name }}", "a key must be plain text"),
    "Python tag": ("a: !!python/name:os.getcwd ''", "line 1, column 4: could not determine a constructor"),
    "value that its tag cannot hold": ("a: !!int x", "a value cannot be read"),
    "empty number": ("a: !!int ''", "a value cannot be read"),
    "list tagged as a number": ("a: !!int [1]", "line 1, column 4: expected a scalar node"),
    "misspelt field": (CLEAN.replace("owners", "onwers"), "spec.onwers: Unknown field; did you mean owners?"),
    "spec indented into metadata": (
        CLEAN.replace("spec:", "  spec:")
        .replace("\n  ", "\n    ")
        .replace("    name: oil\n    spec", "  name: oil\n  spec"),
        "metadata.spec: Unknown field",
    ),
    "a forgotten spec line": (CLEAN.replace("spec:\n", ""), "metadata.resourceQuotas: Unknown field"),
    "misspelt kind": (CLEAN.replace("Tenant", "Tennant"), 'kind: Unsupported value: "Tennant"'),
    "misspelt items": (
        f"{CLEAN}---\n{{apiVersion: v1, kind: List, itmes: []}}",
        "items: Required value (document 2)",
    ),
    "one name twice": (f"{CLEAN}---\n{CLEAN}", '"oil": appears twice (document 2)'),
    "not a number": (CLEAN.replace('"10"', ".nan"), "hard[pods]: Invalid value: NaN: must be a quantity"),
    "huge number": (CLEAN.replace('"10"', "0x" + "f" * 5000), "must be at most 40 characters"),
    "plain text": ("hello", 'Invalid value: "hello": must be a map'),
    "empty": ("", "found no Tenant"),
    "only other kinds": (
        "{apiVersion: v1, kind: Pod}",
        "found no Tenant, Plan, Team or SchedulingProfile; skipped document 1: its kind is Pod",
    ),
}


@pytest.mark.parametrize(("file", "message"), table(MISTAKES))
def test_a_mistake_is_named_with_its_place(file, message):
    with pytest.raises(InvalidError, match=re.escape(message)):
        specs(file)


def test_every_documents_errors_are_reported_at_once():
    with pytest.raises(InvalidError) as raised:
        specs(json.dumps([manifest("oil", {"cordoned": 1}), GAS, manifest("Bad", {})]))
    found = [(each.field, each.message[-12:]) for each in raised.value.errors]
    assert found == [("spec.cordoned", "(document 1)"), ("metadata.name", "(document 3)")]


def alias_tower(levels, step):
    return "a0: &a0 {x: y}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {step.replace('*', f'*a{n}')}\n" for n in range(levels)
    )


LIMITS = {
    "size": (lambda n: "a: 1\n#".ljust(n), MAX_BYTES, "the file is larger than 2 MiB"),
    "nesting": (lambda n: "[" * n + "]" * n, MAX_DEPTH, "nested more than 40 levels deep"),
    "nesting by aliases": (lambda n: alias_tower(n, "[*]"), MAX_DEPTH - 2, "nested more than 40 levels deep"),
    # Aliases make up the bulk, in thousands, as they are quick to read.
    "values": (
        lambda n: f"[&a [{'a,' * 999}]{', *a' * (n // 1000 - 1)}{', a' * (n % 1000)}]",
        MAX_NODES - 1,
        "more than 200,000 values",
    ),
    "aliases": (lambda n: alias_tower(n, f"[{'*, ' * 10}]"), 4, "counting each use of an alias"),
    "merges": (lambda n: alias_tower(n, f"{{<<: [{'*, ' * 10}]}}"), 4, "counting each use of an alias"),
    "aliases of long text": (
        lambda n: f"[&a {'x' * 64_000}{', *a' * n}]",
        198,
        "counting each use of an alias",
    ),
}


@pytest.mark.parametrize(("build", "most", "message"), table(LIMITS))
def test_a_file_at_a_limit_is_read_and_one_past_it_is_refused(build, most, message):
    assert documents(build(most))
    with pytest.raises(InvalidError, match=message):
        documents(build(most + 1))


def test_plain_values_count_towards_the_limit_over_all_documents(monkeypatch):
    monkeypatch.setattr(reader, "MAX_NODES", 6)
    assert documents("[a, b]\n---\n{c: d}") == [["a", "b"], {"c": "d"}]
    with pytest.raises(InvalidError, match="more than 6 values"):
        documents("[a, b, c]\n---\n{c: d}")


def test_nesting_too_deep_for_the_json_parser_is_refused_like_any_other():
    with pytest.raises(InvalidError, match="nested more than 40 levels deep"):
        documents("[" * 100_000)


@pytest.mark.parametrize("escaped", [False, True])
def test_any_json_is_read_as_a_json_parser_reads_it(escaped):
    for value in many_values():
        assert documents(json.dumps({"x": value}, ensure_ascii=escaped)) == [{"x": value}]


def test_what_we_write_we_read_back():
    for value in [{"\x85": "a\u2028b"}, *many_values()]:
        assert documents(to_yaml({"x": value})) == [{"x": value}]


@pytest.mark.parametrize("text", ["y", "N", "no", "1e3", "089", "0o7", "10"])
def test_text_that_kubectl_would_take_for_something_else_is_quoted(text):
    assert to_yaml([text]) == f"- '{text}'\n"
