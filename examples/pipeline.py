"""A scikit-learn pipeline from its curves to a report. It needs no R."""

from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rangerpdp as rp

if __name__ == "__main__":
    # The diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), which scikit-learn ships.
    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(
        columns={"target": "progression"}
    )
    patients["sex"] = patients["sex"].map({1: "A", 2: "B"})
    prepare = make_column_transformer((OneHotEncoder(), ["sex"]), remainder=StandardScaler())
    pipeline = make_pipeline(prepare, RandomForestRegressor(min_samples_leaf=5, random_state=1))
    pipeline.fit(patients.drop(columns="progression"), patients.progression)

    model = rp.from_python(pipeline, patients, target="progression")
    curve = rp.partial_dependence(model, "bmi", support=True, bootstrap=20, engine="trees")
    print(curve)
    curve.save("pipeline_bmi.png")
    rp.report(model, "pipeline.html", top=3, pairs=1)
