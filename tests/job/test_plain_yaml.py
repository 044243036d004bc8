import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiermc.job.plain_yaml import YamlError, parse
from tests.job.samples import JOB


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1e5", 100000.0),
        ("1.0e3", 1000.0),
        ("-.5", -0.5),
        (".5e3", 500.0),
        ("010", 10),
        ("inf", math.inf),
        ("-Inf", -math.inf),
        (".inf", math.inf),
        ("'inf'", "inf"),
        ("no", "no"),
        ("off", "off"),
        ("None", "None"),
        ("1:30", "1:30"),
        ("2024-01-02", "2024-01-02"),
        ("false", False),
        ("", None),
    ],
)
def test_scalars(text, value):
    parsed = parse(f"key: {text}".encode())[0]["key"]
    assert (parsed, type(parsed)) == (value, type(value))


def test_keys_are_always_text():
    assert list(parse(b"{no: 1, off: 2, true: 3, 7: 4, inf: 5}")[0]) == ["no", "off", "true", "7", "inf"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends_change_neither_data_nor_lines(encoding, newline):
    data, lines = parse(JOB.replace("\n", newline).encode(encoding))
    assert data == parse(JOB.encode())[0]
    assert (lines["sources",], lines["population", 0], lines["population", 0, "sd"]) == (1, 6, 9)


def test_aliases_are_copies_and_merges_yield_to_own_keys():
    data, _ = parse(b"a: &a {p: 1, q: 2}\nb: *a\nc: {q: 3, <<: [*a, {p: 9, r: 4}]}")
    assert data["b"] == data["a"] and data["b"] is not data["a"]
    assert data["c"] == {"p": 1, "q": 3, "r": 4}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (b"a:\n  b: 1\n  c: 2\n  b: 3", 4, "twice; the first is on line 2"),
        (b"a:\n\tb: 1", 2, "tabs"),
        (b"a:\xc2\xa01\nb: 2", 2, "no-break"),
        (b"a: [1, 2\nb: 3", 2, "from line 1). Check the brackets"),
        (b"a:\n    b: 1\n  c: 2", 3, "indentation"),
        (b"a: 1\n---\nb: 2", 2, "single document"),
        (b"a: 1\n# 5 \xb5as", 2, "UTF-8"),
        (b"a: .nan", 1, "not a usable number"),
        (b"a: " + b"9" * 400, 1, "not a usable number"),
        (b"a: !!python/object/apply:builtins.len [[]]", 1, "plain data only"),
        (b"a: !!binary aGk=", 1, "plain data only"),
        (b"[a, b]: 1", 1, "must be a name"),
        (b"a: {<<: 1}", 1, "mappings only"),
    ],
)
def test_refusals_give_the_line_and_cause(text, line, words):
    with pytest.raises(YamlError) as refusal:
        parse(text)
    assert refusal.value.line == line
    assert words in refusal.value.cause


PIECES = [*"[]{}:,-?&*!|>'\"#%\n\t _.=\\", ": ", "- ", "a", "1", "0x", "e", "<<", "!!int ", "!!bool ", "%YAML 1.3\n"]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_is_parsed_or_refused(pieces):
    with suppress(YamlError):
        parse("".join(pieces).encode())
