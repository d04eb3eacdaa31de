from datetime import date, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtest.core.errors import InputError
from fairtest.data.dates import read_dates
from fairtest.data.tables import read_table

TODAY = date(2025, 6, 1)
FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"),
    *("%Y-%m-%dT%H:%M:%S.%f-08:00", "%Y-%m-%d %H:%M:%S+0100", "%Y-%m-%d %H:%M:%S UTC"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%d-%m-%y"),
    *("%d-%b-%y", "%d%b%Y", "%d%b%Y:%H:%M:%S", "%B %d, %Y", "%A, %d %B %Y", "%b. %d %Y"),
    *("%a %b %d %H:%M:%S %Y", "%Y年%m月%d日"),
]


def read(*cells):
    return read_dates(
        read_table(pd.DataFrame({"when": list(cells)})).column("when"), TODAY
    ).tolist()


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 9000 * 24))
def test_a_day_is_read_as_it_was_written(form, hours):
    moments = [datetime(2000, 1, 1) + timedelta(hours=hours), datetime(2024, 1, 31, 23, 59)]
    assert read(*(each.strftime(form) for each in moments)) == [each.date() for each in moments]


@pytest.mark.parametrize(
    "cell",
    [
        *(45323, "45323.75", 20240201, 1706745600, 1706745600000),
        *("2024-02", "02/2024", "Feb 2024", "1st of February 2024"),
        date(2024, 2, 1),
        pd.Timestamp("2024-02-01 23:30", tz="America/New_York"),
    ],
)
def test_spreadsheets_timestamps_and_whole_months(cell):
    assert read(cell) == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "01/03/2024", "2024-01-31"], r"ambiguous.*data rows 1, 2\)"),
        (["24-09-14", "23-10-02"], "which number is the year"),
        (["Sep-24", "Oct-24"], "which number is the year"),
        (["13/02/2024", "02/13/2024"], r"day first in 1 row \(data row 1\).*month first.*row 2"),
        (["2024-01-31", "", "soon", "2024-02-30", "Jan-24", "2024"], r"data rows 2, 3, 4, 5, 6"),
        (["2024-01-31", "2062-01-31", "1900-01-01"], r"in the future, or before 1990.*rows 2, 3"),
    ],
)
def test_a_doubtful_date_is_an_error_that_names_rows_and_no_date(cells, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(*cells)
    assert cells[1] == "" or cells[1] not in str(error.value)
