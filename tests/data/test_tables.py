import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtest import InputError, load_dataset
from fairtest.data.delimited import read_delimited
from fairtest.data.tables import read_table


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def workbook(*, startrow=0, **sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=startrow)
            if startrow:
                writer.sheets[name]["A1"] = "Predictions of May"
    return file.getvalue()


def archive(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("table.csv", content)
    return file.getvalue()


def r_table(frame):
    numbered = frame.set_axis([str(row + 1) for row in range(len(frame))])
    return numbered.to_csv(sep="\t", quoting=csv.QUOTE_NONNUMERIC, index_label=False)


WAYS_TO_SAVE = {
    "plain": text,
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "semicolons": lambda f: text(f, sep=";"),
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "Excel's sep line": lambda f: "sep=;\r\n" + text(f, sep=";"),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "spaces after commas": lambda f: text(f, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "BOM": lambda f: text(f).encode("utf-8-sig"),
    "UTF-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "UTF-16 without a mark": lambda f: text(f).encode("utf-16-be"),
    "cp1252": lambda f: text(f).encode("cp1252"),
    "CRLF": lambda f: text(f, lineterminator="\r\n"),
    "CR": lambda f: text(f, lineterminator="\r"),
    "no last line end": lambda f: text(f).rstrip(),
    "title": lambda f: "Predictions, May\n\n" + text(f),
    "padded title": lambda f: "Predictions,,,,,,\nExported:,1 May,,,,,\n,,,,,,\n" + text(f),
    "comments": lambda f: "# a, b, c, d, e, f, g\n# model 2\n" + text(f),
    "empty rows": lambda f: text(f).replace("\n", "\n\n,,,,,,\n  \n"),
    "trailing delimiters": lambda f: text(f).replace("\n", ",\n"),
    "trailing delimiters on rows": lambda f: (
        text(f[:0]) + text(f, header=False).replace("\n", ",\n")
    ),
    "two files joined": lambda f: text(f[:9]) + text(f[9:]),
    "index": lambda f: f.to_csv(),
    "index saved twice": lambda f: f.assign(**{"Unnamed: 0": 1, "Unnamed: 0.1": 2}).to_csv(),
    "R's row names": r_table,
    "headers in another case": lambda f: text(f.rename(columns=str.upper)),
    "headers with spaces": lambda f: text(f.rename(columns=lambda h: f" {h.replace('_', ' ')} ")),
    "the same column twice": lambda f: text(pd.concat([f, f.score], axis=1)),
    "labels as floats": lambda f: text(f.astype({"effusion": float})),
    "exponents": lambda f: text(f, float_format="%.6E"),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "Parquet": lambda f: f.to_parquet(),
    "Parquet with categories": lambda f: f.astype("category").to_parquet(),
    "Parquet indexed by patient": lambda f: f.set_index("patient_id").to_parquet(),
    "JSON Lines": lambda f: f.to_json(orient="records", lines=True),
    "JSON array": lambda f: f.to_json(orient="records", indent=2),
    "gzipped JSON Lines": lambda f: gzip.compress(f.to_json(orient="records", lines=True).encode()),
    "xlsx": lambda f: workbook(data=f),
    "xlsx with a title": lambda f: workbook(data=f, startrow=2),
    "xlsx with a cover sheet": lambda f: workbook(about=pd.DataFrame({"by": ["us"]}), data=f),
}


def content(source):
    data = load_dataset(
        source, labels="effusion", patient="patient_id", groups=["race", "age"], bands={"age": [50]}
    )
    race = data.attribute("race")
    return {
        "race": [race.groups[code] for code in race.codes],
        "patients": data.patients.tolist(),
        "truth": data.label("effusion").truth.tolist(),
        "scores": data.numbers("score").tolist(),
        "fingerprint": data.info.fingerprint,
    }


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_every_way_of_saving_gives_the_clean_result(way, predictions, saved):
    found = content(saved(WAYS_TO_SAVE[way](predictions)))
    assert found == content(predictions)
    assert found["race"] == predictions.race.tolist()
    assert found["scores"] == predictions.score.tolist()


@pytest.mark.parametrize(
    ("way", "note"),
    [
        ("title", "above the table's header, which were not read: 1."),
        ("two files joined", "repeated the table's header, which were not read: 1."),
        ("cp1252", "assumed: cp1252"),
        ("xlsx with a cover sheet", "only the largest was read: 'data'"),
    ],
)
def test_what_was_passed_over_or_guessed_is_noted(way, note, predictions, saved):
    info = load_dataset(saved(WAYS_TO_SAVE[way](predictions))).info
    assert note in " ".join(info.notes)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("", "is empty"),
        ("a,score\n", "no rows"),
        ("a,score\nx,1\ny\nz,3\n", "names 2 columns, but line 3 has 1"),
        ("a,score\nx,0,5\ny,0,25\n", "line 2 has 3.*decimal comma"),
        ('score,a\n1,x\n2,"y\n3,z\n', "quotation mark on line 3"),
        ("a,score,score\nx,1,2\ny,3,4\n", "Several columns.*'score'"),
        ("a,Score,SCORE\nx,1,2\ny,3,4\n", "could be any of"),
        ("x,0.5\ny,0.25\n", "no header"),
        ("a,scores\nx,1\n", "Did you mean 'scores'"),
        ('{"score": 1}\n{"score": \n', "not valid JSON"),
        ('{"score": 1, "score": 2}\n', "repeats a key"),
        ('{"score": {"0": 1, "1": 2}}', "one JSON object per row"),
        ('{"score": "\\ud800"}', "damaged.*JSON"),
        ("a;score\nx;5\N{ARABIC-INDIC DIGIT THREE}\n", "text in 1 row"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n" + bytes(range(9)) * 99, "not a table"),
        (b"PAR1\x00\x00", "damaged.*Parquet"),
        (gzip.compress(b"a,score\n" * 99, mtime=0)[:-9], "damaged.*gzip"),
        (archive("score\n1\n"), "cannot be read as a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(bad, message, saved):
    with pytest.raises(InputError, match=message) as refusal:
        load_dataset(saved(bad)).numbers("score")
    assert "table.csv" in str(refusal.value)


def test_two_sheets_of_one_kind_are_not_chosen_between(predictions, saved):
    with pytest.raises(InputError, match="'train' and 'test' have the same columns"):
        read_table(saved(workbook(train=predictions, test=predictions[:5])))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read_table(tmp_path / "gone.csv")


@pytest.mark.parametrize(
    "text",
    ["É,Ñ", "€,±", "µm,°C", "Niño,São Paulo", "Größe,d\N{RIGHT SINGLE QUOTATION MARK}Ivoire"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_names_of_any_density_are_decoded_rightly(text, encoding, saved):
    for rows in ([f"{text},1"] * 50, ["a,b,1"] * 900 + [f"{text},1"]):
        table = read_table(saved("\n".join([f"{text},y", *rows]).encode(encoding)))
        assert table.names[:2] == table.frame.iloc[-1, :2].tolist() == text.split(",")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_column_of_lone_letters_is_not_taken_for_another_script(encoding, saved):
    table = read_table(saved(("a,b\n" + "É,Ñ\n" * 300).encode(encoding)))
    assert table.frame.iloc[0].tolist() == ["É", "Ñ"]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "Женский"), ("gbk", "白人患者"), ("cp932", "白人の患者"), ("cp949", "백인 환자")],
)
def test_other_scripts_are_read_as_excel_saves_them(encoding, name, predictions, saved):
    table = read_table(saved(predictions.assign(race=name).to_csv().encode(encoding)))
    assert table.column("race").texts.tolist() == [name]
    assert "not in UTF-8" in str(table.notes[0])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("a,b\n" + "1,x;y\n" * 9, ["a", "b"]),
        ("a;b\n" + "0,5;[1, 2, 3]\n" * 9, ["a", "b"]),
        ("May, final\na;b;c\n" + "x;1;0,5\n" * 3, ["a", "b", "c"]),
        ("a\tb, c\n" + "it's\tone, two\n" * 9, ["a", "b, c"]),
        ("a\n1\n2\n", ["a"]),
    ],
)
def test_marks_inside_cells_or_a_title_are_not_the_delimiter(content, names, saved):
    assert read_table(saved(content)).names == names


@pytest.mark.parametrize("save", [text, lambda f: workbook(data=f)], ids=["csv", "xlsx"])
@pytest.mark.parametrize(
    ("row", "place", "message"),
    [
        ({"patient_id": "Total", "effusion": 8}, 24, "row 25 of 25 seems to hold totals"),
        ({"sex": "Mean:", "score": 0.2}, 24, "row 25 of 25"),
        ({"effusion": 8}, 24, "row 25 of 25"),
        ({"age": "years", "score": "(logit)"}, 0, "row 1, .* units"),
        ({"sex": "F/M", "effusion": "0/1"}, 0, "row 1, .* units"),
    ],
)
def test_a_row_of_totals_or_units_is_named(row, place, message, save, predictions, saved):
    rows = predictions.to_dict("records")
    table = pd.DataFrame([*rows[:place], row, *rows[place:]], columns=predictions.columns)
    with pytest.raises(InputError, match=message):
        read_table(saved(save(table)))


@pytest.mark.parametrize("row", [",,,,,1,", "x,y,Male,NA,old,,failed", ",,,,89,0,0.5"])
def test_a_case_with_gaps_is_no_such_row(row, predictions, saved):
    header, body = text(predictions).split("\n", 1)
    assert len(read_table(saved(f"{header}\n{row}\n{body}{row}\n"))) == 26


def numbers(saved, cells, delimiter):
    table = pd.DataFrame({"row": "x", "score": cells})
    return load_dataset(saved(text(table, sep=delimiter))).numbers("score").tolist()


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1.234", "0.500"], ";", [1.234, 0.5]),
        (["1,234", "0,500"], ";", [1.234, 0.5]),
        (["1,234", "2.5"], ",", [1234, 2.5]),
        (["1.234", "2,5"], ";", [1234, 2.5]),
        (["1 234,5", "\N{MINUS SIGN}2"], ";", [1234.5, -2]),
        (["12.5%", " 50 % "], ",", [0.125, 0.5]),
        (["+1e-3", ".5"], ",", [0.001, 0.5]),
    ],
)
def test_the_column_settles_its_decimal_mark(cells, delimiter, values, saved):
    assert numbers(saved, cells, delimiter) == values


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [(["1,234", "2"], ","), (["1,234", "2"], ";"), (["1.234", "2"], ";"), (["0.5", "0,5"], ";")],
)
def test_an_unclear_decimal_mark_is_not_guessed(cells, delimiter, saved):
    with pytest.raises(InputError, match="decimals or thousands"):
        numbers(saved, cells, delimiter)


@given(
    st.lists(st.tuples(*[st.text('ab1 ,;\t|"\n', max_size=5).map("<{}>".format)] * 3), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_any_cell_that_csv_writes_comes_back(rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows([("a", "b", "c"), *rows])
    frame, notes, _ = read_delimited(file.getvalue().encode(), "table.csv")
    assert (list(frame.itertuples(index=False, name=None)), notes) == (rows, [])


def test_the_frame_has_numbers_as_numbers_and_codes_as_typed(predictions, saved):
    frame = load_dataset(saved(predictions)).frame
    assert frame.age.dtype == np.int64
    assert frame.score.dtype == np.float64
    assert frame.patient_id.iloc[0] == "00007"


def test_a_dataframe_is_left_as_it_was(predictions):
    indexed = predictions.set_index("patient_id")
    load_dataset(indexed, patient="patient_id")
    assert indexed.equals(predictions.set_index("patient_id"))


@pytest.mark.parametrize("name", ["chexpert-model", "cxr-foundation"])
def test_the_chexpert_samples_with_their_saved_indexes_and_repeated_rows(name, reference_data):
    path = reference_data / "chexpert-samples" / f"{name}.embeddings.csv"
    plain = pd.read_csv(path, dtype=str)
    data = load_dataset(path, patient="patient_id", image="Path", groups=["race"])
    assert not [column for column in data.frame if "Unnamed" in column]
    assert plain.Path.duplicated().any()
    assert (data.info.rows, data.info.patients) == (3000, plain.patient_id.nunique())
    assert data.numbers("PCA Mode 1").tolist() == list(map(float, plain["PCA Mode 1"]))
    assert load_dataset(path).info.patients == data.info.patients


@pytest.mark.parametrize(
    ("cells", "beside", "delimiter"),
    [(["2", "2,4"], "1.5", ","), (["2", "3", "4", "2,3", "2,4"], "a", ";")],
)
def test_a_list_with_commas_is_not_read_as_a_decimal(cells, beside, delimiter, saved):
    table = pd.DataFrame({"size": beside, "lesions": cells})
    with pytest.raises(InputError, match="a comma may part a list"):
        load_dataset(saved(text(table, sep=delimiter))).numbers("lesions")


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, lambda f: f.to_json(orient="records")])
def test_nested_objects_get_dotted_names(save, saved):
    rows = [
        {"who": {"sex": "F", "home": {"zip": 12}}, "choices": [{"text": "yes"}], "p": [0.5, 0.5]},
        {"who": {"sex": "M", "home": None}, "choices": [], "p": [0.25, 0.75]},
    ]
    table = read_table(saved(save(pd.DataFrame(rows))))
    assert table.names == ["who.sex", "who.home.zip", "choices.0.text", "p"]
    assert table.column("who.home.zip").texts.tolist() == ["", "12"]
    assert table.column("choices.0.text").texts.tolist() == ["", "yes"]
    assert table.column("p").vectors.tolist() == [[0.5, 0.5], [0.25, 0.75]]


def test_the_rows_of_a_log_are_its_largest_list_of_objects(saved):
    samples = '[{"id": 1, "output": {"text": "yes"}}, {"id": 2, "output": {"text": "no"}}]'
    table = read_table(saved(f'{{"steps": [{{}}, {{}}, {{}}], "run": {{"samples": {samples}}}}}'))
    assert (table.names, len(table)) == (["id", "output.text"], 2)
    assert "'run.samples'" in str(table.notes[0])


@pytest.mark.parametrize("odd", ["yes; an effusion", "A|B"])
def test_a_delimiter_in_a_few_cells_does_not_part_one_column(odd, saved):
    cells = ["yes", odd, "no", "no", odd, "yes"] * 5
    assert read_table(saved("\n".join(["reply", *cells]))).frame.reply.tolist() == cells


def test_excels_hint_names_any_delimiter(saved):
    table = read_table(saved("sep=:\nsex:score\nF:1\nM:2\n"))
    assert (table.names, table.notes) == (["sex", "score"], ())
