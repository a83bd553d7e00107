from helpers import python


def test_descriptions_are_plain_data_made_without_plotnine():
    done = python(
        """
        import dataclasses, pickle, sys
        import numpy as np, pandas as pd, rangerpdp as rp
        from rangerpdp.plots.effects import effect_figure, ice_figure, main_effects_figure
        from rangerpdp.plots.look import Look
        from rangerpdp.plots.rankings import ranking_figure

        def kinds(value):
            if dataclasses.is_dataclass(value):
                value = vars(value)
            if isinstance(value, dict | list | tuple):
                items = value.values() if isinstance(value, dict) else value
                return set().union(*map(kinds, items))
            return {type(value).__name__}

        x = np.arange(40.0)
        data = pd.DataFrame({"x": x, "z": x % 7, "f": list("uv") * 20, "y": x})
        data["day"] = pd.date_range("2024-01-01", periods=40)
        model = rp.from_function(lambda d: d.x * d.z, data, target="y")
        effects = rp.main_effects(model, by="f", observed=True)
        figures = [
            main_effects_figure([effect.estimates for effect in effects.values()]),
            *(effect_figure(effect.estimates, look=Look("book")) for effect in effects.values()),
            effect_figure(rp.partial_dependence(model, ["x", "z"]).estimates),
            ice_figure(rp.ice(model, "x").estimates, color="z"),
            ranking_figure(rp.importance(model).estimates),
        ]
        print(*sorted(kinds(pickle.loads(pickle.dumps(figures)))), "plotnine" in sys.modules)
        """
    )
    assert done.stdout == "DataFrame NoneType Timestamp bool float int str False\n", done.stderr
