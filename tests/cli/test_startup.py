from helpers import python

import rangerpdp as rp


def test_r_reads_the_model_while_python_imports_and_nothing_is_left_changed(tmp_path):
    path = tmp_path / "m.rds"
    rp.fit_ranger("mpg", rp.r_data("mtcars"), num_trees=2, seed=1).save(path)
    (tmp_path / "bad.rds").write_text("not a model")
    done = python(f"""
        import gc, sys, threading
        from rangerpdp.cli.startup import started

        def start(model, output):
            flags = dict.fromkeys(["fit", "exposure", "target", "package", "support"])
            return started(flags | {{"model": [model], "output": output}})["read_by_r"]

        print(len(start({str(path)!r}, None)), "rangerpdp.cli.actions" in sys.modules)
        print("plotnine" in sys.modules, gc.isenabled(), threading.active_count())
        print(start({str(tmp_path / "bad.rds")!r}, {str(tmp_path / "a.png")!r}))
        print("plotnine" in sys.modules, gc.isenabled())
    """)
    assert done.stdout.splitlines() == ["1 True", "False True 1", "{}", "True True"]
