import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hiermc.errors import InputError

CLEAN = "x,e\n1.5,0.25\n-2,0.5\n"
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark and CRLF": "\ufeffx,e\r\n1.5,0.25\r\n-2,0.5",
    "CR": "x,e\r1.5,0.25\r-2,0.5\r",
    "Latin-1 in another column": "star,x,e\nBételgeuse,1.5,0.25\nB,-2,0.5\n".encode("latin-1"),
    "case and blanks": " X , E \n 1.5 , 0.25\n-2 , 0.5 \n",
    "quotes": '"x","e"\n"1.5","0.25"\n"",""\n"-2","0.5"\n',
    "tabs": "star\tx\te\nHD 1\t1.5\t0.25\n\t-2\t0.5\n",
    "aligned tabs": "x\t\te\n1.5\t0.25\n-2\t\t\t0.5\n",
    "blanks": '  star x  e\n "HD 1" 1.5 0.25 # good\n B\t-2 0.5 \n',
    "bars": "| x | e |\n|---|---|\n| 1.5 | 0.25 |\n| -2 | 0.5 |\n",
    "decimal commas": "sep=;\nx;e\n1,5;0,25\n-2;0,5\n",
    "decimal commas and blanks": "x e\n1,5 0,25\n-2,0 0,5\n",
    "decimal commas shown by another column": "x;e\n1,500;0,25\n-2,000;0,5\n",
    "empty rows": "\n,\nx,e\n\n1.5,0.25\n , \n-2,0.5\n,\n",
    "comments": '# a, "b\nx,e\n# 3,4\n1.5,0.25\n#end\n-2,0.5\n',
    "savetxt": "# made today\n# x e\n1.5 0.25\n-2 0.5\n",
    "savetxt with commas": "# x e\n1.5,0.25\n-2,0.5\n",
    "title": "Stars near the Sun\nx,e\n1.5,0.25\n-2,0.5\n",
    "padded titles": "Stars,,\nYear,2024,\nstar,x,e\nA,1.5,0.25\nB,-2,0.5\n",
    "title as wide as the table": "Pleiades, Gaia\n\nx,e\n1.5,0.25\n-2,0.5\n",
    "title of as many words": "Nearby stars\nx e\n1.5 0.25\n-2 0.5\n",
    "VizieR": "#Column\tx\n\nName\tx\te\n \tmas\tmas\n----\t---\t-\nA\t 1.5\t0.25\nB\t-2\t0.5\n\n#END#\n",
    "a category that is no row of totals": "eclipse,x,e\ntotal,1.5,0.25\ntotal,-2,0.5\n",
    "pandas index": ",x,e\n0,1.5,0.25\n1,-2,0.5\n",
    "trailing separators": "x,e,,\n1.5,0.25,,\n-2,0.5,,\n",
    "trailing separators on rows": "x;e\n1,5;0,25;\n-2;0,5;\n",
    "trailing separator on the header": "x,e,\n1.5,0.25\n-2,0.5\n",
    "a note with no heading": "x,e,\n1.5,0.25,\n-2,0.5,check\n",
    "anything in other columns": 'n,x,e,n\n#N/A,1.5,0.25,"1,234"\n"two\n#lines",-2,0.5,<3\n',
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_files_as_people_save_them(read, form):
    catalogue = read(SAME_AS_CLEAN[form])
    assert catalogue.numbers("x").tolist() == [1.5, -2]
    assert catalogue.numbers("e").tolist() == [0.25, 0.5]


@pytest.mark.parametrize(
    "content",
    [
        "1 2.5\n3 4\n",
        "1,2.5\n3,4\n",
        "1;2,5\n3;4\n",
        "1,5 2,5\n3,5 4,0\n",
        "HD 1\t2.5\nHD 2\t4\n",
        "bad 2.5\n3 4\n",
        "# two words\n1 2.5\n3 4\n",
    ],
)
def test_headerless_columns_are_numbered(read, content):
    assert read(content).numbers("col2").tolist() == [2.5, 4]


def test_one_column_and_one_row(read):
    assert read("mass 1\n1.5\n").numbers("mass 1").tolist() == [1.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# c\nx,e\n1,2\n\n,3\n", r"stars.txt, row 2 \(line 5\), column 'x': the value is missing"),
        ("x,e\n<0.3,1\n1,2\n", r"row 1 \(line 2\), column 'x': <0.3 is a limit"),
        ("x,e\nmas,deg\n1,2\n", r"row 1 \(line 2\), column 'x': mas is not a number. If this row holds units"),
        ("x e\nNA NA\n1 2\n", r"row 1 \(line 2\), column 'x': NA"),
        ("x e\n-- --\n1 2\n", r"row 1 \(line 2\), column 'x': --"),
        ('x e\n1 2\n"" ""\n', r"row 2 \(line 3\), column 'x': the value is missing"),
        ("# x e\nbad 1\n1 2\n3 4\n", r"row 1 \(line 2\), column 'x': bad"),
        ("x e\nbad 1\nx e\n1 2\n3 4\n", r"row 1 \(line 2\), column 'x': bad"),
        ("x,e\nbad,worse\n", r"row 1 \(line 2\), column 'x': bad"),
        ("x\nbad\n1\n", r"row 1 \(line 2\), column 'x': bad"),
        ('x\n1\n""\n', r"row 2 \(line 3\), column 'x': the value is missing"),
        ("x,e\n1,2\n#DIV/0!,3\n", r"row 2 \(line 3\), column 'x': #DIV/0!"),
        ("x,e\n1,2\n3\n4,5\n", r"row 2 \(line 3\) has 1 cells, but the table has 2"),
        ("x,e\n1,2\n3,4,5\n4,5\n", r"row 2 \(line 3\) has 3 cells"),
        ("x,e,note\n1,2,\n3,5,4,\n4,5,\n", r"row 2 \(line 3\) has 4 cells"),
        ("x,e\n1,5,0,2\n2,5,0,3\n", "line 1 has 2 cells, but line 3 has 4.*Decimal commas"),
        ("1\n2 3\n4 5\n", "line 1 has 1 cells"),
        ("0,1\n0.5,1.5\n", "could be data or pandas' column numbers"),
        ("n,x\nA,1\n#2,3\n", "line 3 could be a comment or a row"),
        ('x,n\n1,"A\n2,B\n', "line 3 looks like a row, but a quote"),
        ('n,x\n"A,1\n"B",2\nC,3\n', "line 3 looks like a row, but a quote"),
        ("x;e\n1,234;5\n", r"row 1 \(line 2\), column 'x': 1,234 is ambiguous"),
        ('x,e\n"1,234",0.5\n', "1,234 is ambiguous"),
        ("x;e\n1.234;0,5\n", "1.234 is ambiguous"),
        ("x;e\n0.5;1\n0,5;1\n", r"row 2 .* 0,5 is ambiguous"),
        ("n,x\nA,1\nB,2\nTotal:,3\n", r"row 3 \(line 4\) starts with 'Total:', so it looks like a row of totals"),
        ("x,x\n1,2\n", "more than one column named 'x'"),
        ("Title\nxx,e\n1,2\n", "no column 'x'. Its header is line 2. Did you mean 'xx'"),
        ("1 2\n", "no column 'x'. It has no row of names. Choose from: col1, col2"),
        ("x,e\n", "no rows"),
        ("# x e\n\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("x")


REPEATABLE = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


@REPEATABLE
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=5),
    separator=st.sampled_from([",", ", ", ";", "\t", "|", " ", "   "]),
    above=st.sampled_from(["", "\ufeff", "# ", "# remark\n", "Our stars\n", "The stars, as of 2024\n\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    trailing=st.booleans(),
)
def test_forms_combine(read, rows, separator, above, newline, trailing):
    lines = [separator.join(map(str, row)) + separator * trailing for row in [("a", "b", "c"), *rows]]
    catalogue = read(above + newline.join(lines))
    assert list(zip(*map(catalogue.numbers, "abc"), strict=True)) == rows


@settings(REPEATABLE, max_examples=300)
@given(st.lists(st.sampled_from([*",;\t| \n\n\n\"#'\0", "x", "1", "2.5", "---", "nan"]), max_size=25).map("".join))
def test_any_text_is_read_or_refused(read, content):
    try:
        catalogue = read(content)
        for name in catalogue.names:
            assert len(catalogue.numbers(name)) == len(catalogue.lines)
    except InputError as error:
        assert "stars.txt" in str(error)
