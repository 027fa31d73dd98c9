"""The commands that write tables: reduce, apply and denoise."""

import csv
import gzip
import json
import resource
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import dimgauge as dg
from dimgauge.cli import dimgauge
from dimgauge.core.source import Block, Source
from dimgauge.io.read import read_table
from dimgauge.io.table import Reading
from dimgauge.io.writers import tables

NOTES = ['a, "b"', "=1+1", " padded ", "NA", "две\nстроки", "1.50"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    return (rng.normal(size=(60, 2)) @ rng.normal(size=(2, 6)) + 0.1 * rng.normal(size=(60, 6))).round(6)


@pytest.fixture
def data(values, folder):
    with (folder / "data.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "a", "b", "note", "c", "d", "e", "f", "y"])
        writer.writerows(
            [f"{n:03}", *row[:2], NOTES[n % 6], *row[2:], f"{n % 4}.50"] for n, row in enumerate(values)
        )
    return "data.csv"


def run(*arguments, code=0, **options):
    result = CliRunner().invoke(dimgauge, arguments, catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result.output


def cells(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter="\t" if ".tsv" in path else ",")
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def numbers(table, names):
    return np.array([table[name] for name in names], float).T


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_reduce_carries_the_other_columns_as_written(data, values, name, monkeypatch):
    monkeypatch.setattr(tables, "FRAME_CELLS", 14)
    monkeypatch.setattr(tables, "FRAME_ROWS", 1)
    said = run("reduce", data, "-o", name, "--target", "y", "--components", "2")
    table = pl.read_parquet(name).to_dict(as_series=False) if "parquet" in name else cells(name)
    assert list(table) == ["id", "note", "y", "PC1", "PC2"]
    for column in ("id", "note", "y"):
        assert table[column] == cells(data)[column]
    assert np.allclose(numbers(table, ["PC1", "PC2"]), dg.fit(values, components=2).transform(values))
    assert "2 of 6" in said and "66.7%" in said


def test_apply_repeats_reduce_and_its_inverse_restores_the_rows(data, values):
    run(
        "reduce",
        data,
        "-o",
        "scores.csv",
        "--target",
        "y",
        "--components",
        "6",
        "--whiten",
        "--save",
        "m.npz",
    )
    run("apply", "m.npz", data, "-o", "again.csv")
    scores = [f"PC{n}" for n in range(1, 7)]
    assert list(cells("again.csv")) == list(cells("scores.csv"))
    assert np.allclose(numbers(cells("again.csv"), scores), numbers(cells("scores.csv"), scores))
    run("apply", "m.npz", "scores.csv", "-o", "back.csv", "--inverse")
    assert np.allclose(numbers(cells("back.csv"), "abcdef"), values)
    assert cells("back.csv")["id"] == cells(data)["id"]


def test_arrays_keep_float32_and_their_unused_columns(values):
    np.save("in.npy", values.astype(np.float32))
    said = json.loads(
        run("reduce", "in.npy", "-o", "out.npy", "--components", "signal", "--save", "m.npz", "--json")
    )
    assert np.load("out.npy").dtype == np.float32 and said["n_components"] == 2
    run("apply", "m.npz", "out.npy", "-o", "back.csv", "--inverse")
    assert np.allclose(np.loadtxt("back.csv", delimiter=","), values, atol=0.5)
    run("denoise", "in.npy", "-o", "clean.npy", "--exclude", "1")
    assert np.allclose(np.load("clean.npy"), dg.denoise(np.load("in.npy"), exclude=[1]))
    assert (np.load("clean.npy")[:, 1] == np.load("in.npy")[:, 1]).all()


def test_an_array_file_says_what_it_cannot_hold(data):
    assert "no place for id, note and y" in run("reduce", data, "-o", "out.npy", "--target", "y")


@pytest.mark.parametrize("missing", ["drop", "ppca"])
def test_rows_dropped_from_the_fit_come_out_too(values, missing):
    values[3, 1] = values[7] = np.nan
    frame = pl.DataFrame(values, list("abcdef"), nan_to_null=True).with_columns(
        blank=pl.lit(None, pl.Float64), PC1=pl.lit("taken")
    )
    frame.write_parquet("gaps.parquet")
    run("reduce", "gaps.parquet", "-o", "out.parquet", "--missing", missing, "--components", "1")
    table = pl.read_parquet("out.parquet")
    assert table.columns == ["blank", "PC1_input", "PC1"]
    assert np.allclose(table["PC1"], dg.fit(values, components=1, missing=missing).transform(values)[:, 0])
    run("denoise", "gaps.parquet", "-o", "clean.csv", "--missing", missing)
    assert list(cells("clean.csv")) == frame.columns
    assert np.isfinite(numbers(cells("clean.csv"), "abcdef")).all()


def test_denoise_keeps_the_columns_in_their_order(data, values):
    run("denoise", data, "-o", "clean.csv", "--target", "y")
    table = cells("clean.csv")
    assert list(table) == list(cells(data)) and table["y"] == cells(data)["y"]
    assert np.allclose(numbers(table, "abcdef"), dg.denoise(values))


def test_huge_whole_numbers_are_restored_to_the_last_digit(values):
    huge = pl.DataFrame((1000 * values).astype(np.int64) + 1_700_000_000_000_000_001, list("abcdef"))
    huge.write_parquet("huge.parquet")
    run("reduce", "huge.parquet", "-o", "scores.csv", "--components", "6", "--save", "m.npz")
    run("apply", "m.npz", "scores.csv", "-o", "back.csv", "--inverse")
    assert pl.read_csv("back.csv").equals(huge)


def test_standard_input_serves_both_the_fit_and_the_output(data, folder):
    run("reduce", "-", "-o", "piped.csv", input=(folder / data).read_bytes())
    run("reduce", data, "-o", "read.csv")
    assert cells("piped.csv") == cells("read.csv")


def test_nothing_is_written_over_an_input(data, folder):
    run("reduce", data, "-o", "scores.csv", "--save", "model.csv")
    (folder / "link.csv").symlink_to(data)
    (folder / "data2.csv").write_bytes((folder / data).read_bytes())
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for arguments in (
        ("reduce", data, "-o", "link.csv"),
        ("reduce", "data*.csv", "-o", "data2.csv"),
        ("reduce", "data*.csv", "-o", "new.csv", "--save", "data2.csv"),
        ("reduce", data, "-o", "new.csv", "--save", "./new.csv"),
        ("denoise", "data*.csv", "-o", "data2.csv"),
        ("apply", "model.csv", data, "-o", "model.csv"),
        ("apply", "model.csv", "scor*.csv", "-o", "scores.csv", "--inverse"),
    ):
        assert "another name" in run(*arguments, code=2)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_each_refusal_names_its_cause(data, folder):
    run("reduce", data, "-o", "scores.csv", "--save", "m.npz")
    pl.read_csv(data).drop("c").write_csv("short.csv")
    assert "'c'" in run("apply", "m.npz", "short.csv", "-o", "out.csv", code=2)
    assert "PC1" in run("apply", "m.npz", data, "-o", "out.csv", "--inverse", code=2)
    assert "not a dimgauge model" in run("apply", data, "short.csv", "-o", "out.csv", code=2)
    assert ".parquet" in run("reduce", data, "-o", "out.xyz", code=2)
    assert "variance" in run("reduce", data, "-o", "out.csv", "--components", "0.9", code=2)
    assert "nothing to write" in run("reduce", data, "-o", "out.csv", "--components", "0", code=2)
    assert not (folder / "out.csv").exists()


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.npy"])
def test_an_interrupt_leaves_the_old_file_and_no_draft(values, folder, name):
    def read(_):
        yield Block(0, values[:30])
        raise KeyboardInterrupt

    (folder / name).write_text("old")
    table = replace(read_table(values, Reading()), source=Source(60, 6, [0], read))
    with pytest.raises(KeyboardInterrupt):
        tables.write_table(name, tables.Output.restored(table, table.source))
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [(name, "old")]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.npy"])
def test_a_file_that_cannot_grow_is_an_error_and_leaves_nothing(folder, name):
    np.save("in.npy", np.random.default_rng(0).normal(size=(5000, 4)))
    done = subprocess.run(
        [sys.executable, "-B", "-m", "dimgauge", "reduce", "in.npy", "-o", name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and done.stderr.startswith(f"Error: cannot write {name}")
    assert [path.name for path in folder.iterdir()] == ["in.npy"]


def test_apply_writes_a_regression_s_predictions_and_points_a_monitor_elsewhere(data):
    predictor = dg.regress(data, target="y").best
    predictor.save("predictor.npz")
    run("apply", "predictor.npz", data, "-o", "out.csv")
    assert np.allclose(numbers(cells("out.csv"), ["predicted_y"])[:, 0], predictor.predict(data))
    assert "--inverse" in run("apply", "predictor.npz", data, "-o", "out.csv", "--inverse", code=2)
    dg.monitor(data, alpha=0.1).save("monitor.npz")
    assert "monitor check" in run("apply", "monitor.npz", data, "-o", "out.csv", code=2)


def test_lists_of_text_are_carried_to_csv_as_json_and_not_into_the_input_folder(wine, tmp_path):
    (tmp_path / "in").mkdir()
    pl.DataFrame(wine).with_columns(tags=["a", 'b "c"']).write_parquet(tmp_path / "in" / "rows.parquet")
    outside, inside = (
        CliRunner().invoke(dimgauge, ["reduce", str(tmp_path / "in"), "-o", str(folder / "scores.csv")])
        for folder in (tmp_path, tmp_path / "in")
    )
    assert (outside.exit_code, inside.exit_code) == (0, 2)
    assert json.loads(pl.read_csv(tmp_path / "scores.csv")["tags"][0]) == ["a", 'b "c"']
