"""How partial dependence is made, for a lecture: five suburbs, their curves, and their mean."""

import plotnine as p9

import rangerpdp as rp

boston = rp.r_data("Boston", package="MASS").drop(columns="black")
forest = rp.fit_ranger("medv", boston, seed=1)
few = boston.iloc[[225, 4, 0, 151, 398]]
curves = rp.ice(forest, "rm", data=few, grid=[5, 5.5, 6, 6.5, 7, 7.5, 8, 8.75])
print(curves.table(own=True).round(1))

blackboard = p9.theme_minimal(base_size=14) + p9.theme(
    plot_background=p9.element_rect(fill="#16202A", color="none"),
    text=p9.element_text(color="#EDEDED"),
    panel_grid_major=p9.element_line(color="#2E3B48", size=0.6),
    panel_grid_minor=p9.element_blank(),
)
labels = {"rm": "Rooms per dwelling", "estimate": "Predicted value ($1,000s)"}
labels |= {f"row:{row}": f"Suburb {letter}" for row, letter in enumerate("ABCDE")}
curves.save("teaching.png", highlight=range(5), points=True, labels=labels, theme=blackboard)
