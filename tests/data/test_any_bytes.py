"""Whatever a file holds, the reader gives a table or an error that names the file."""

import gzip

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairtest import InputError, load_dataset
from fairtest.data import read_outputs
from fairtest.data.tables import read_table

PIECES = [
    *',,,;;\t|\n\n\n\r""\'# \\{}[]:%.-\0\ufeff\xa0é性',
    *["sex", "y", "p", "F", "M", "0", "1", "0.5", "1,5", "1e999", "NA", "Total", "Unnamed: 0"],
    *["sep=", "PAR1", "PK\x03\x04", '{"y":', "null", "[0.2, 0.8]", "٣", "²", "9" * 5000],
]
scraps = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
BODY = "F,0,0.1\nM,1,0.9\nF,1,0.7\nM,0,0.2\n" * 3
JSON = '{"sex": "F", "y": 0, "p": 0.1}\n{"sex": "M", "y": 1, "p": 0.9}\n'


@st.composite
def files(draw):
    text = draw(st.sampled_from(["", f"sex,y,p\n{BODY}", BODY, JSON]))
    for scrap in draw(st.lists(scraps, max_size=3)):
        place = draw(st.sampled_from([0, 3, 7, 8, len(text)]) | st.integers(0, len(text)))
        text = text[:place] + scrap + text[place:]
    data = text.encode(draw(st.sampled_from(["utf-8", "utf-16", "cp1252"])), "replace")
    data = gzip.compress(data, mtime=0) if draw(st.integers(0, 9)) == 9 else data
    return data[: draw(st.none() | st.integers(0, len(data)))]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(files() | st.binary(max_size=40))
def test_any_file_gives_a_result_or_a_clear_error(saved, content):
    path = saved(content)
    try:
        read_table(path)
    except InputError as error:
        assert path.name in str(error)  # noqa: PT017
        return
    try:
        dataset = load_dataset(path, labels=["y"], groups=["sex"])
        assert len(read_outputs(dataset, "p", "y").values) == len(dataset)
    except InputError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017
