"""A figure for a journal's column: Boston house values against crime, from a model of their log."""

import rangerpdp as rp

homes = rp.r_data("Boston", package="MASS").drop(columns="black")
forest = rp.fit_ranger("log(medv) ~ .", homes, num_trees=100, seed=1)

curve = rp.partial_dependence(
    forest, "crim", transform="exp", reference=0.1, bootstrap=40, band="simultaneous"
)
labels = {"crim": "Crimes per head", "estimate": "Change in value ($1,000)"}
for name in ("journal.pdf", "journal.png"):
    curve.save(name, labels=labels, log_x=True, theme="book", width=85, height=60, units="mm")

# One number for the text, with its own interval.
one = rp.partial_dependence(forest, "crim", grid=[10], transform="exp", reference=0.1, bootstrap=40)
estimate, lower, upper = one.data.loc[0, ["estimate", "lower", "upper"]]
print(f"At 10 against 0.1: {estimate:.2f} (95% interval {lower:.2f} to {upper:.2f})")
