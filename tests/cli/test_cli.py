import io
import os
import subprocess
import sys
import venv
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from helpers import close, python, r

import rangerpdp as rp


def test_pd_prints_the_librarys_numbers_and_reruns_alike(rows, run):
    line = "pd d.csv --target y --feature a --grid 2,8 --by f --weights e --exclude b"
    line += " --fit-arg num.trees=9"
    code, out, err = run(line)
    model = rp.fit_ranger("y ~ a + f", rows.astype({"f": str}), weights="e", num_trees=9, seed=1)
    expected = rp.partial_dependence(model, "a", grid=[2, 8], by="f", weights="e")
    assert code == 0
    close(pd.read_csv(io.StringIO(out))["estimate"], expected.data["estimate"])
    assert "weighted by e" in err
    assert run(line)[1] == out


@pytest.fixture
def uneven(run):
    """Half the rows have y = 10 and a weight of 9, and the rest y = 0 and a weight of 1."""
    table = pd.DataFrame({"x": [1, 1, 2, 2] * 200, "y": [10, 0] * 400, "w": [9, 1] * 400})
    table.assign(v=10 - table.w, e=[2, 1] * 400).to_csv("d.csv", index=False)
    return "d.csv --target y --weights w --exclude v --exclude e"


@pytest.mark.parametrize(
    ("flags", "mean"),
    [
        ("", 9),
        ("--bootstrap 2 --threads 1", 9),
        ("--fit gbm --fit-arg cv_folds=0", 0.9),  # two values are two classes
        ("--fit-arg weights=v", 1),
        ("--fit-arg case.weights=v", 1),
        ("--fit-arg weights=null", 5),
        # The rates are 5 and 0.
        ("--exposure e --fit-arg cv_folds=0 --fit-arg bag_fraction=1 --bootstrap 2", 4.5),
    ],
)
def test_weights_reach_the_fit(run, uneven, flags, mean):
    code, out, err = run(f"pd {uneven} --feature x {flags}")
    assert code == 0, err
    close(pd.read_csv(io.StringIO(out))["estimate"], [mean, mean], 0.15)


def test_weights_reach_the_fit_of_a_report(run, uneven):
    code, _, err = run(f"report {uneven} -o r.xlsx")
    assert code == 0, err
    close(pd.read_excel("r.xlsx", "observed_x")["modelled"], [9, 9], 0.15)


def test_a_file_without_a_header(rows, run):
    rows[["a", "f", "y"]].to_csv("d.csv", index=False)
    rows[["a", "f", "y"]].to_csv("d.data", index=False, header=False)
    line = "pd d.data --target V3 --feature V2"
    code, _, err = run(line)
    assert (code, "--no-header" in err) == (2, True)
    assert run(f"{line} --no-header")[1] == "V2" + run("pd d.csv --target y --feature f")[1][1:]
    assert run("report d.data --no-header --target V3 -o r.xlsx")[0] == 0


def test_pd_draws_a_figure_for_a_journal(run, tmp_path):
    line = "pd d.csv --target y --feature e --fit-arg num.trees=9 --label e=Years"
    assert run(f"{line} --log-x --theme book --size 127x76.2mm -o e.svg")[0] == 0
    svg = (tmp_path / "e.svg").read_text()
    assert all(part in svg for part in (">Years<", 'width="360pt"', "DejaVu Serif"))
    for flags, said in {
        "": "--label is for a figure",
        "-o e.csv": "--label is for a figure, and e.csv is a table",
        "--size 85x60 -o e.png": "such as 85x60mm",
        "--size 85x60in -o e.png": "--size 85.0 is not from 1 to 25 in",
        "--label Years -o e.png": "NAME=TEXT",
        "--label ee=Years -o e.png": "Did you mean 'e'?",
    }.items():
        code, _, err = run(f"{line} {flags}")
        assert (code, said in err) == (2, True), err


def test_a_model_from_plain_r_on_a_file_with_other_capitals(rows, run, tmp_path):
    r("saveRDS(m <- gbm(y01 ~ a + f, 'bernoulli', simulate()), p)", p=str(tmp_path / "m.rds"))
    rows.assign(f=rows.f.str.upper()).rename(columns=str.upper).to_csv(
        "d.csv", sep=";", decimal=","
    )
    code, out, _ = run("pd d.csv --model m.rds --feature f --ice --scale link --class 0")
    assert code == 0
    expected = rp.ice(rp.from_r(r("m")), "f", scale="link", classes=0)
    close(pd.read_csv(io.StringIO(out))["estimate"], expected.data["estimate"])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("o.csv", b"f,"),
        ("o.parquet", b"PAR1"),
        ("o.png", b"\x89PNG"),
        ("o.svg", b"<?xml"),
        ("o.pdf", b"%PDF"),
    ],
)
def test_output_formats(run, tmp_path, name, start):
    assert run(f"pd d.csv --target y --fit gbm --fit-arg cv_folds=0 --feature f -o {name}")[:2] == (
        0,
        "",
    )
    assert (tmp_path / name).read_bytes().startswith(start)
    assert {path.name for path in tmp_path.iterdir()} == {"d.csv", name}


def test_missing_targets_are_counted_and_formulas_defused(rows, run):
    table = rows[["f", "time", "status"]].assign(f=rows.f.cat.rename_categories({"low": "=1+1"}))
    table.assign(time=rows.time.mask(rows.index < 3)).rename(columns={"f": "@`f"}).to_csv("d.csv")
    _, out, err = run("pd d.csv --target time --status status --times 10 --feature @`f")
    assert "Dropped 3 of 120 rows" in err
    assert out.startswith("'@`f,output,estimate\n'=1+1,10.0,")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pd d.csv --feature a", "either --target"),
        ("pd no.csv --target y --feature a", "no data file"),
        ("pd d.csv --target yy --feature a", "Did you mean 'y'"),
        ("pd d.csv --target y --feature aa", "Did you mean 'a'"),
        ("pd d.csv --target y --feature a --exclude zz", "Unknown column 'zz'"),
        ("pd d.csv --target y --feature a --fit-arg trees", "NAME=VALUE"),
        ("pd d.csv --target y --feature a --fit-arg mtry=99", "mtry"),
        ("pd d.csv --target y --feature a --fit-arg formula=y~a", "--exclude"),
        ("pd d.csv --target y --feature a --class x", "--class needs"),
        ("pd d.csv --target y --feature a -o ./d.csv", "is an input file"),
        ("pd d.csv --target y --feature a -o o.docx", "must end in"),
        ("pd d.csv --target y --feature a -o no/o.csv", "folder does not exist"),
        ("pd d.csv --model d.csv --feature a", "as an .rds file"),
        ("report d.csv --target y --top 0", "at least 1"),
    ],
)
def test_mistakes(run, tmp_path, line, message):
    before = (tmp_path / "d.csv").read_bytes()
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_report_records_its_command(run, tmp_path):
    line = "report d.csv --target y --top 1 --fit-arg num_trees=20"
    assert run(line)[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert f"rangerpdp {line}" in page
    assert "Permutation importance" in page


def test_a_cox_model_reports_its_cross_validated_error(rows, run, tmp_path):
    rows[["a", "f", "time", "status"]].to_csv("d.csv")
    line = "report d.csv --target time --status status --fit gbm --fit-arg n_cores=1 --top 1"
    assert run(line)[0] == 0
    assert "Cross-validated Cox deviance" in (tmp_path / "report.html").read_text()


def test_demo(run, tmp_path):
    code, out, _ = run("demo -o figures")
    assert code == 0
    assert sorted(out.replace("Wrote ", "").split()) == sorted(
        f"figures/{p.name}" for p in (tmp_path / "figures").iterdir()
    )
    assert len(out.splitlines()) == 5


def test_doctor(run, monkeypatch):
    code, out, _ = run("doctor")
    assert code == 0
    assert r("packageDescription('ranger')$Version")[0] in out
    monkeypatch.setenv("R_HOME", "/nowhere")
    code, out, _ = run("doctor")
    assert code == 1
    assert "apt install r-base" in out


def test_doctor_without_r(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)  # conda's own Python would find its R
    (broken := tmp_path / "broken" / "rpy2").mkdir(parents=True)
    (broken / "__init__.py").write_text("raise ImportError('half installed')")

    def doctor(*first):
        libraries = os.pathsep.join([*first, str(Path(rp.__file__).parents[1]), *sys.path])
        return subprocess.run(
            [tmp_path / "bare" / "bin" / "python", "-m", "rangerpdp", "doctor"],
            env={"PATH": str(tmp_path), "PYTHONPATH": libraries},
            capture_output=True,
            text=True,
        )

    done = doctor()
    assert done.returncode == 0, done.stdout + done.stderr
    assert "not found. Python models work; R models" in done.stdout
    done = doctor(str(broken.parent))
    assert (done.returncode, "half installed" in done.stdout) == (1, True)
    (tmp_path / "R").touch(0o755)
    done = doctor()
    assert (done.returncode, "does not start" in done.stdout) == (1, True)


def test_help_imports_nothing_heavy():
    done = python(
        """
        import atexit, sys
        from rangerpdp.cli import main
        atexit.register(lambda: print([m for m in ("pandas", "numpy") if m in sys.modules]))
        sys.argv = ["rangerpdp", "pd", "--help"]
        main()
        """
    )
    assert "Examples:" in done.stdout
    assert done.stdout.endswith("[]\n")


FOREST = "pd d.csv --target y --fit-arg num_trees=20 --threads 1"


@pytest.mark.parametrize(
    ("flags", "effect", "feature", "options"),
    [
        ("--reference 4.5", rp.partial_dependence, "a", {"reference": 4.5}),
        (
            "--reference auto --contrast ratio --transform exp",
            rp.partial_dependence,
            "f",
            {"reference": True, "contrast": "ratio", "transform": "exp"},
        ),
        (
            "--feature f --reference F=mid",
            rp.partial_dependence,
            ["a", "f"],
            {"reference": {"f": "mid"}},
        ),
        (
            "--ale --by b --n-groups 2 --bootstrap 4 --level 0.8 --band simultaneous",
            rp.ale,
            "a",
            {"by": "b", "n_groups": 2, "bootstrap": 4, "level": 0.8, "band": "simultaneous"},
        ),
        (
            "--subgroups --depth 1 --min-share 0.2",
            rp.subgroups,
            "a",
            {"depth": 1, "min_share": 0.2},
        ),
        ("--interactions", rp.interactions, "a", {}),
    ],
)
def test_each_answer_is_the_librarys(rows, run, flags, effect, feature, options):
    first = feature if isinstance(feature, str) else feature[0]
    code, out, err = run(f"{FOREST} --feature {first} {flags}")
    assert code == 0, err
    model = rp.fit_ranger("y ~ a + b + f + e", rows.astype({"f": str}), num_trees=20, seed=1)
    expected = effect(model, feature, seed=1, threads=1, **options).data
    table = pd.read_csv(io.StringIO(out))
    assert list(table.columns) == list(expected.columns)
    for name in table.columns.intersection(["estimate", "upper"]):
        close(table[name], expected[name], 1e-8)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--contrast ratio", "the median with --reference auto"),
        ("--ale --contrast ratio", "--contrast does not go with --ale"),
        ("--depth 0", "--depth goes with --subgroups"),
        ("--center", "--center goes with --ice"),
        ("--ale --ice", "Choose one"),
        ("--band simultaneous", "needs --bootstrap"),
        ("--feature b --reference 3", "COL=VALUE"),
        ("--exposure e --fit ranger", "Use --fit gbm"),
    ],
)
def test_flags_that_cannot_apply(run, flags, message):
    code, _, err = run(f"{FOREST} --feature a {flags}")
    assert (code, message in err) == (2, True), err


def test_an_exposure_fits_a_poisson_gbm(run):
    cells = rp.r_data("Insurance", package="MASS")
    cells.to_csv("d.csv", index=False)
    line = "pd d.csv --target Claims --exposure Holders --feature Age --fit-arg n_minobsinnode=4"
    code, _, err = run(f"{line} --fit-arg n_cores=1 -o rates.xlsx")
    assert code == 0, err
    sheets = pd.read_excel("rates.xlsx", sheet_name=None)
    rates, observed = sheets["estimates"].estimate, sheets["observed"]
    assert (observed.estimate * observed.weight).sum() == pytest.approx(cells.Claims.sum())
    assert (rates * observed.weight).sum() == pytest.approx(cells.Claims.sum(), rel=0.1)


def test_several_models_are_compared(rows, run, forest):
    rows.to_csv("d.csv", index=False)
    older = rp.fit_ranger("y ~ a + e", rows, num_trees=10, seed=1)
    forest.save("may.rds")
    older.save("april.rds")
    both = "d.csv --model may.rds --model april.rds"
    table = pd.read_csv(io.StringIO(run(f"pd {both} --feature a")[1]))
    close(table.query("model == 'april'").estimate, rp.partial_dependence(older, "a").data.estimate)
    code, _, err = run(f"report {both} --top 2 --reference a=5 -o effects.xlsx")
    assert code == 0, err
    changes = pd.read_excel("effects.xlsx", sheet_name="changes")
    assert sorted(changes.feature) == ["a", "b", "e", "f", "o"]
    assert "takes one --model" in run(f"pd {both} --feature a --ice")[2]
    assert "is an input file" in run(f"pd {both} --feature a -o april.rds")[2]


def test_a_status_with_value_labels_is_read_as_its_codes(rows, run):
    table = rows[["a", "time", "status"]].astype(float)
    table.to_csv("d.csv", index=False)
    pyreadstat.write_sav(table, "d.sav", variable_value_labels={"status": {0: "lost", 1: "died"}})
    flags = "--target time --status status --feature a --times 10 --fit-arg num_trees=10"
    code, out, err = run(f"pd d.sav {flags}")
    assert (code, "warning" in err) == (0, False), err
    close(*(pd.read_csv(io.StringIO(text)).estimate for text in (out, run(f"pd d.csv {flags}")[1])))


def test_a_fast_band_reaches_a_table_and_a_report(run):
    fit = "d.csv --target y --fit-arg num_trees=40 --bootstrap"
    code, table, _ = run(f"pd {fit} fast --feature f")
    assert (code, "lower,upper" in table) == (0, True)
    assert run(f"report {fit} fast --top 1 -o r.xlsx")[0] == 0
    (size,) = pd.read_excel("r.xlsx", "summary").itertuples()
    assert size.upper - size.estimate == pytest.approx(size.estimate - size.lower)
    code, _, said = run(f"pd {fit} 2.5 --feature f")
    assert (code, "--bootstrap takes a number of refits or 'fast'" in said) == (2, True)


def test_every_format_past_a_size_limit_is_a_short_error(run, tmp_path):
    done = python("""
        import gc, os, resource, sys
        from rangerpdp.cli import main

        sys.dont_write_bytecode = True  # Python would keep a cut .pyc

        def run(line, limit):
            sys.argv = ["rangerpdp", *line.split()]
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                main()
            except SystemExit as stopped:
                code = stopped.code
            gc.unfreeze(), gc.collect()
            return code

        fit = "d.csv --target y --fit-arg num_trees=5 --threads 1"
        ends = "csv parquet xlsx png svg pdf tiff".split()
        lines = {f"o.{end}": f"pd {fit} --feature a --ice --grid-size 9" for end in ends}
        lines |= {f"r.{end}": f"report {fit} --top 1" for end in ("html", "xlsx")}
        for name, line in lines.items():
            assert run(f"{line} -o {name}", resource.RLIM_INFINITY) == 0
            size = os.path.getsize(name)
            codes = [run(f"{line} -o {name}", limit) for limit in (size // 9, size // 2)]
            print(*codes, os.path.getsize(name) == size)
    """)
    assert done.stdout == "2 2 True\n" * 9, done.stderr
    assert done.stderr.count("error: Cannot write ") == 18
    assert not any(word in done.stderr for word in ("Traceback", "TIFF", "Exception"))
    assert len(list(tmp_path.iterdir())) == 10


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_past_a_size_limit_is_a_short_error(run, unbuffered):
    done = python(
        """
        import os, resource, sys
        from rangerpdp.cli import main
        os.dup2(os.open("o.csv", os.O_WRONLY | os.O_CREAT), 1)
        os.lseek(1, 10**6 - 100, os.SEEK_SET)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        sys.argv = "rangerpdp pd d.csv --target y --feature a --engine substitute".split()
        main()
        """,
        PYTHONUNBUFFERED=unbuffered,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, "error: File too large")


def test_a_read_only_folder_is_refused_before_any_work():
    done = python("""
        import os, sys, tempfile
        import rangerpdp.cli.actions, rangerpdp.cli.demo, rangerpdp.cli.startup
        from rangerpdp.cli import main

        if os.geteuid() == 0:  # root may write anywhere
            os.setuid(65534)
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            os.chdir(folder)
            os.mkdir("kept", 0o555)
            os.close(os.open("kept.png", os.O_CREAT, 0o444))
            for line in (
                "pd d.csv --target y --feature a --bootstrap 100 -o kept/o.csv",
                "report d.csv --target y -o kept/o.html",
                "demo -o kept",
                "pd d.csv --target y --feature a -o kept.png",
            ):
                sys.argv = ["rangerpdp", *line.split()]
                try:
                    main()
                except SystemExit as stopped:
                    print(stopped.code, "rpy2" in sys.modules)
    """)
    assert done.stdout == "2 False\n" * 4, done.stderr
    assert done.stderr.count("/kept takes no new files (Permission denied).") == 3
    assert "Cannot write kept.png: it is read-only." in done.stderr
    assert ".rangerpdp-" not in done.stderr
