"""What the page and the terminal both say about a table's clusters."""

from typing import NamedTuple

from hiforest.analysis.clustering import NO_CLUSTER, Clustering, Recipe
from hiforest.analysis.contrast import Contrast, Outcome
from hiforest.analysis.reduction import unused_dates
from hiforest.model.columns import Columns
from hiforest.wording import count, percent, shortened

_LEAST_DISTINCT = 0.1  # slices of a uniform cube reach about 0.07


class Clusters(NamedTuple):
    columns: Columns
    recipe: Recipe
    clustering: Clustering
    contrast: Contrast  # on the table's sample
    sizes: dict[int, int]  # over the whole table; -1 counts kept rows that are in no cluster
    traits: dict[int, str]
    truth: str | None  # the column of known classes

    def method(self) -> str:
        words = "HDBSCAN" if self.recipe.method == "hdbscan" else "k-means"
        words += f" on {count(len(self.clustering.reduction.axes), 'principal component')}"
        if self.recipe.method == "kmeans" and not self.recipe.clusters:
            words += ", k chosen by silhouette"
        return words + (", dates left out" if unused_dates(self.columns).any() else "")

    def trait(self, cluster: int) -> str:
        return "kept, but in no cluster" if cluster == NO_CLUSTER else self.traits.get(cluster, "")

    def outcomes(self) -> dict[str, Outcome]:
        """By heading: one alone where there is no outlier to make a difference."""
        if not self.contrast.flagged.any():
            return {"result": self.contrast.cleaned}
        return {"without cleaning": self.contrast.without, "with cleaning": self.contrast.cleaned}

    def verdict(self) -> str:
        if not self.clustering.n_clusters:
            return "The rows do not fall into separate dense groups. A smaller --min-cluster-share may find some."
        if not self.contrast.flagged.any():
            words = "There was no outlier among the rows that shaped the clusters, so cleaning changed nothing."
        elif moved := self.contrast.moved_share:
            words = f"Without cleaning, {percent(moved)} of the kept rows would be clustered differently."
        else:
            words = "Without cleaning, the kept rows would be clustered just the same."
        if (distinctness := self.clustering.distinctness) is not None and distinctness < _LEAST_DISTINCT:
            words += " The clusters are hardly more distinct than slices of a single cloud."
        return words

    def figures(self) -> list[list[str]]:
        """Rows of a name and a figure for each of `outcomes`."""
        qualities = [outcome.quality for outcome in self.outcomes().values()]
        rows = {"clusters": [f"{each.clusters:,}" for each in qualities]}
        if len(qualities) > 1:
            rows["clusters made mostly of outliers"] = [f"{each.outlier_clusters:,}" for each in qualities]
        rows["kept rows in the largest cluster"] = [percent(each.largest_share) for each in qualities]
        if self.recipe.method == "hdbscan":  # a silhouette says little of clusters that are not round
            rows["kept rows in no cluster"] = [percent(each.unclustered_share) for each in qualities]
        else:
            rows["separation (1 is best)"] = [_figure(each.silhouette) for each in qualities]
        if self.truth:
            name = f"agreement with {shortened(self.truth, 30)!r} (1 is best)"
            rows[name] = [_figure(each.agreement) for each in qualities]
        return [[name, *figures] for name, figures in rows.items()]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:z.2f}"
