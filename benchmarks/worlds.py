"""Simulated worlds in which a feature's adjusted effect is known.

A world is a population of rows and the true mean of the response, as a function of those rows. The
first nine have uniform features. The others have real ones, from R's packages.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

import rangerpdp as rp


def normal(mean, rows, random):
    return mean + random.normal(size=len(mean))


def binary(mean, rows, random):
    return pd.Categorical.from_codes(random.binomial(1, mean), ["no", "yes"])


@dataclass(frozen=True)
class World:
    population: Callable
    feature: str
    #: The reference, and the value that is set against it.
    points: tuple
    mean: Callable
    respond: Callable = normal
    #: Options of `corrected`. The columns that they name are no features.
    options: dict = field(default_factory=dict)
    #: Columns that the model sees with a tenth of their values missing.
    gaps: tuple = ()
    #: Whether the method was chosen with an eye on this world, although on other data sets.
    tuned: bool = True

    @property
    def weights(self):
        return self.options.get("weights") or self.options.get("exposure")

    @property
    def features(self):
        """The model's features. `idle` is a noisy copy of another, and has no effect."""
        return [name for name in self.population() if name not in self.options.values()]

    def draw(self, size, seed):
        random, everyone = np.random.default_rng(seed), self.population()
        if cluster := self.options.get("cluster"):
            members = list(everyone.groupby(cluster, observed=True).indices.values())
            count = round(size * len(members) / len(everyone))
            parts = [members[k] for k in random.integers(len(members), size=count)]
            rows = everyone.iloc[np.concatenate(parts)].reset_index(drop=True)
            rows[cluster] = np.repeat(np.arange(count), [len(part) for part in parts])
        else:
            rows = everyone.iloc[random.integers(len(everyone), size=size)].reset_index(drop=True)
        rows["y"] = self.respond(np.asarray(self.mean(rows)), rows, random)
        for name in self.gaps:
            rows[name] = rows[name].mask(random.random(len(rows)) < 0.1)
        return rows

    def _mean_at(self, value):
        rows = self.population()
        weights = rows[self.weights] if self.weights else None
        return np.average(self.mean(rows.assign(**{self.feature: value})), weights=weights)

    def grid(self):
        """The value of the one contrast; and other levels, or five percentiles."""
        values, (reference, value) = self.population()[self.feature], self.points
        values = values[values != reference]
        if values.nunique() > 10:
            values = values.quantile([0.1, 0.3, 0.5, 0.7, 0.9], interpolation="nearest")
        return list(dict.fromkeys([value, *values.unique().tolist()]))

    def truth(self, grid):
        """The true contrast of each grid value with the reference."""
        base, *means = (self._mean_at(value) for value in (self.points[0], *grid))
        return np.divide(means, base) if "contrast" in self.options else np.subtract(means, base)


def _with_idle(rows, like):
    noise = np.random.default_rng(1).normal(size=len(rows))
    return rows.assign(idle=(rows[like] / rows[like].std() + noise).round(3))


def _product(d):
    return 3 * (d.w4 - 0.5) * (d.w5 - 0.5)


def _corner(d):
    return 0.5 * ((d.w4 > 0.5) & (d.w5 > 0.5)) - 0.125


@functools.cache
def _uniform(confounder):
    random = np.random.default_rng(0)
    d = pd.DataFrame(random.random((100_000, 6))).add_prefix("w")
    if confounder == "chosen":
        return d.assign(a=random.binomial(1, expit(2 * d.w0 + 2 * d.w3 - 2.5)) + 0.0)
    other = confounder(d) if confounder else 0.4 * (d.w0 - 0.5)
    return d.assign(a=0.6 * (d.w3 - 0.5) + other + random.normal(0, 0.2, len(d)))


def _base(d):
    return 3 * np.sin(np.pi * d.w0 * d.w1) + 4 * (d.w2 - 0.5) ** 2 + 2 * d.w3


def _smooth(confounder=None, size=1):
    def mean(d):
        joint = 8 / 3 * confounder(d) if confounder else 0
        return _base(d) + joint + size * np.tanh(3 * d.a) * (0.3 + 0.4 * d.w1)

    return World(functools.partial(_uniform, confounder), "a", (-0.25, 0.25), mean)


@functools.cache
def _workers():
    d = rp.r_data("Wage", "ISLR2")[["age", "year", "maritl", "race", "education", "jobclass"]]
    chance = np.random.default_rng(0).normal(0, 0.5, len(d))
    d = d.assign(weight=np.exp(chance + 0.5 * (d.education.cat.codes < 2)))
    return _with_idle(d, "age")


def _wage(d):
    school, married = d.education.cat.codes, d.maritl.cat.codes == 1
    career = 1 - ((np.minimum(d.age, 60) - 48) / 30) ** 2
    return 50 + career * (25 + 8 * school) + 9 * school + 14 * married + 1.2 * (d.year - 2006)


@functools.cache
def _pupils():
    d = rp.r_data("MathAchieve", "nlme").drop(columns="MathAch").iloc[::4]
    schools = rp.r_data("MathAchSchool", "nlme").astype({"School": str})
    d = d.astype({"School": str}).merge(schools[["School", "Size", "Sector"]])
    return _with_idle(d, "MEANSES")


def _score(d):
    catholic, minority = d.Sector == "Catholic", d.Minority == "Yes"
    own = d.SES * (2.8 - 1.2 * catholic) - 2.8 * minority - 1.2 * (d.Sex == "Female")
    return 13 + own + 3 * np.tanh(1.5 * d.MEANSES) + 1.6 * catholic + 0.4 * np.log(d.Size)


def _with_school_effects(mean, rows, random):
    schools = random.normal(0, 2.5, rows.School.max() + 1)
    return mean + schools[rows.School] + random.normal(0, 5, len(mean))


@functools.cache
def _residents():
    d = rp.r_data("flchain", "survival").query("futime > 30")
    d = d.assign(years=d.futime / 365.25, lambda_=d["lambda"])
    return _with_idle(d[["age", "sex", "kappa", "lambda_", "mgus", "years"]], "age")


def _admissions(d):
    burden = 0.05 * (d.age - 64) + 0.3 * (d.sex == "M") + 0.25 * np.log(d.lambda_ + 0.5)
    return 0.04 * np.exp(burden + 0.6 * np.tanh(d.kappa - 1.3))


@functools.cache
def _gems():
    d = rp.r_data("diamonds", "ggplot2")[["carat", "cut", "color", "clarity", "depth", "table"]]
    return _with_idle(d, "carat")


def _price(d):
    cut = d.cut.astype(str).map(
        {"Fair": -0.2, "Good": -0.08, "Very Good": -0.03, "Premium": -0.02, "Ideal": 0}
    )
    looks = 0.12 * d.clarity.cat.codes - 0.08 * d.color.cat.codes
    return 4000 * d.carat**1.8 * np.exp(cut + looks + 0.1 * (d.carat >= 1))


@functools.cache
def _hours():
    d = rp.r_data("Bikeshare", "ISLR2")
    d = d.assign(hour=d.hr.cat.codes + 0.0)
    return _with_idle(d[["temp", "day", "hour", "workingday", "hum", "windspeed"]], "temp")


def _riders(d):
    peaks = np.exp(-((d.hour - 8) ** 2) / 4) + np.exp(-((d.hour - 17.5) ** 2) / 6)
    daily = 1.5 * np.where(d.workingday == 1, peaks, np.exp(-((d.hour - 14) ** 2) / 30))
    return 1 + daily + 0.8 * np.sin(np.pi * d.day / 365) + 0.8 * (d.temp > 0.45) - 0.3 * d.hum


@functools.cache
def _borrowers():
    return _with_idle(rp.r_data("Default", "ISLR2").drop(columns="default"), "balance")


def _arrears(d):
    return expit(
        -3.5 + 0.003 * d.balance - 0.6 * (d.student == "Yes") - 0.3 * np.log(d.income / 3e4)
    )


@functools.cache
def _operated():
    d = rp.r_data("rotterdam", "survival")[["age", "year", "size", "grade", "nodes", "pgr", "er"]]
    return _with_idle(d, "nodes")


def _dose(d):
    burden = 0.6 * d["size"].cat.codes + 0.8 * np.log1p(d.nodes) - 0.2 * np.log1p(d.pgr)
    return 5 + burden - 0.015 * d.age - 0.7 * (d.age >= 65) + 0.04 * (d.year - 1988)


@functools.cache
def _adults():
    d = rp.r_data("nafld1", "survival")[["weight", "height", "age", "male"]].dropna()
    return _with_idle(d, "weight")


def _pressure(d):
    excess = d.weight / (d.height / 100) ** 2 - 27
    return 110 + 0.3 * d.age + 3 * d.male + 14 * np.tanh(excess / 8) * (1.6 - d.age / 80)


@functools.cache
def _markets():
    d = rp.r_data("txhousing", "ggplot2").dropna().iloc[::11]
    return _with_idle(d[["city", "inventory", "year", "month", "listings", "median"]], "inventory")


def _weeks_on_sale(d):
    season = np.cos(np.pi * d.month / 6)
    return (
        4 + 3 * np.log(d.inventory + 1) + season - 0.5 * np.log(d.listings + 1) + d["median"] / 1e5
    )


def _with_city_effects(mean, rows, random):
    return (
        mean + random.normal(size=rows.city.max() + 1)[rows.city] + random.normal(0, 2, len(mean))
    )


@functools.cache
def _mail():
    d = rp.r_data("spam", "kernlab")[["you", "your", "free", "hp", "charDollar", "capitalLong"]]
    return _with_idle(d, "your")


def _junk(d):
    loud = 0.3 * np.log(d.capitalLong) + np.sqrt(d.free) + 1.5 * np.sqrt(d.charDollar)
    return expit(-2 + loud + 0.9 * np.log1p(d.your) + 0.1 * d.you - np.sqrt(d.hp))


@functools.cache
def _trading_days():
    d = rp.r_data("NYSE", "ISLR2")[["log_volume", "log_volatility", "DJ_return", "day_of_week"]]
    return _with_idle(d, "log_volume")


def _spread(d):
    busy = 2 * np.maximum(d.log_volume, -0.1) + 0.6 * (d.log_volume > 0.2)
    return busy * (1 + 0.15 * (d.log_volatility + 10)) + 40 * d.DJ_return.abs() + d.log_volatility


@functools.cache
def _readers():
    return rp.r_data("nlschools", "MASS")[["IQ", "SES", "GS", "COMB"]]


def _reading(d):
    return 36 + 12 * np.tanh((d.IQ - 12) / 4) + 0.15 * d.SES - 1.5 * (d.COMB == "1")


@functools.cache
def _shoppers():
    d = rp.r_data("OJ", "ISLR2")[["LoyalCH", "PriceDiff", "WeekofPurchase", "Store7"]]
    return _with_idle(d, "PriceDiff")


def _purchase(d):
    return expit(
        2.5 * np.sin(2.5 * (d.LoyalCH - 0.5)) + 2.5 * d.PriceDiff + (d.Store7 == "Yes") / 2
    )


def _wave(size):
    """In a feature that is unrelated to the others."""

    def mean(d):
        return _base(d) + size * np.sin(4 * np.pi * d.w4)

    return World(functools.partial(_uniform, None), "w4", (0.375, 0.625), mean)


_CHOSEN = functools.partial(_uniform, "chosen")
WORLDS = {
    "factor": World(_CHOSEN, "a", (0.0, 1.0), lambda d: _base(d) + d.a * (0.25 + 0.5 * d.w1)),
    "curve": _smooth(),
    "null": _smooth(size=0),
    "risk": World(
        _CHOSEN, "a", (0.0, 1.0), lambda d: expit(0.7 * (_base(d) - 3.5) + 0.7 * d.a), binary
    ),
    "product": _smooth(_product),
    "corner": _smooth(_corner),
    "friedman": World(_CHOSEN, "w0", (0.25, 0.75), lambda d: 3.3 * _base(d)),
    "wave": _wave(0.2),
    "alone": _wave(0),
    "wages": World(
        _workers,
        "age",
        (30, 50),
        _wage,
        lambda mean, rows, random: random.gamma(9, mean / 9),
        {"weights": "weight"},
    ),
    "schools": World(
        _pupils,
        "Sector",
        ("Public", "Catholic"),
        _score,
        _with_school_effects,
        {"cluster": "School"},
    ),
    "admissions": World(
        _residents,
        "kappa",
        (1.0, 2.0),
        _admissions,
        lambda mean, rows, random: random.poisson(mean * rows.years) / rows.years,
        {"exposure": "years", "contrast": "ratio"},
    ),
    "diamonds": World(
        _gems,
        "cut",
        ("Ideal", "Good"),
        _price,
        lambda mean, rows, random: random.gamma(40, mean / 40),
        {"contrast": "ratio"},
    ),
    "bikes": World(_hours, "temp", (0.3, 0.6), _riders, gaps=("hum", "windspeed")),
    "loans": World(_borrowers, "student", ("No", "Yes"), _arrears, binary, tuned=False),
    "tumours": World(_operated, "age", (45, 70), _dose),
    "patients": World(
        _adults,
        "weight",
        (70, 100),
        _pressure,
        lambda mean, rows, random: random.normal(mean, 12),
    ),
    "markets": World(
        _markets,
        "inventory",
        (4, 9),
        _weeks_on_sale,
        _with_city_effects,
        {"cluster": "city"},
        tuned=False,
    ),
    "mail": World(_mail, "your", (0, 1.5), _junk, binary),
    "stocks": World(
        _trading_days,
        "log_volume",
        (-0.2, 0.3),
        _spread,
        lambda mean, rows, random: mean + 0.7 * random.standard_t(4, len(mean)),
        tuned=False,
    ),
    "reading": World(
        _readers,
        "IQ",
        (10.5, 13),
        _reading,
        lambda mean, rows, random: random.normal(mean, 6),
        tuned=False,
    ),
    "shoppers": World(_shoppers, "LoyalCH", (0.3, 0.8), _purchase, binary, tuned=False),
}
