"""Choosing a point on a path: by cross-validation, or by the extended BIC."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hdteach.core.checks import Array
from hdteach.core.folds import Splits
from hdteach.core.tuning import best_row, clearly_past, one_standard_error_row, tune
from hdteach.selection.ebic import estimate, extended_bic
from hdteach.selection.penalties import Penalty
from hdteach.selection.problem import Path, Problem
from hdteach.selection.screening import default_size
from hdteach.selection.solver import Ending, PathEnds

IN_FOLDS = 1e-4  # a fit that only ranks the lambdas need not be solved to nine digits
BIC_WEIGHTS = {"ebic": 1.0, "bic": 0.0}  # of the charge for the search

InFold = Callable[[Array], Problem]  # the problem that some training rows pose


class Tuned(NamedTuple):
    """A path, the table by which it was tuned, the row that was chosen, and the estimate."""

    path: Path
    table: pd.DataFrame
    row: int
    coef: Array
    intercept: float
    cut_short: bool  # whether some fit could go no further, with lambdas still to be judged

    def widened(self, columns: Array, p: int) -> "Tuned":
        """This fit to some of the columns, as a fit to all p."""
        path_coef, coef = np.zeros((len(self.table), p)), np.zeros(p)
        path_coef[:, columns] = self.path.coef
        coef[columns] = self.coef
        return self._replace(path=replace(self.path, coef=path_coef), coef=coef)


@dataclass(frozen=True)
class Tuner:
    """A rule for choosing lambda: "cv", "cv1se", "ebic", "bic", or None for a fixed lambda.

    `p` counts every gene that had the chance to enter, including those that a screen removed.
    """

    rule: str | None
    penalty: Penalty
    p: int
    splits: Splits
    lambdas: Array | None = None
    patience: int | None = None

    def select(self, problem: Problem, in_fold: InFold | None = None) -> Tuned:
        """Follow the path as far as the rule needs, and choose a point on it."""
        lambdas = problem.grid(self.penalty) if self.lambdas is None else self.lambdas
        if self.rule in BIC_WEIGHTS:
            tuned = self.by_bic(problem, lambdas, BIC_WEIGHTS[self.rule])
        elif self.rule is None:
            tuned = self.fixed(problem, lambdas)
        else:
            tuned = self.by_cross_validation(problem, in_fold or problem.fold, lambdas)
        penalised = ~problem.is_free[problem.ones :]
        sizes = np.count_nonzero(penalised & (tuned.path.coef != 0), axis=1)
        table = tuned.table.assign(n_genes=sizes)
        return tuned._replace(table=table.set_axis(pd.Index(tuned.path.lambdas, name="lambda")))

    def fixed(self, problem: Problem, lambdas: Array) -> Tuned:
        """The fit at the first lambda. Its criterion is the training deviance per sample."""
        path = problem.path(self.penalty, lambdas[:1])
        table = pd.DataFrame({"criterion": path.deviance / len(problem.outcome), "se": 0.0})
        cut_short = path.ending is not None or len(lambdas) > 1
        return Tuned(path, table, 0, path.coef[0], path.intercept[0], cut_short)

    def by_cross_validation(self, problem: Problem, in_fold: InFold, lambdas: Array) -> Tuned:
        """Let the folds say how far to go, and then follow the path of all the samples."""
        table = cross_validate(in_fold, self.penalty, lambdas, self.splits, self.patience)
        if table.empty:  # some fold could not reach even the largest lambda
            return self.fixed(problem, lambdas)
        criterion, se = table["criterion"].tolist(), table["se"].tolist()
        past = self.patience is not None and clearly_past(criterion, se, self.patience)
        path = problem.path(self.penalty, lambdas[: len(table)])
        cut_short = path.ending is not None or (len(table) < len(lambdas) and not past)
        table = table.iloc[: len(path.lambdas)]
        row = one_standard_error_row(table) if self.rule == "cv1se" else best_row(table)
        return Tuned(path, table, row, path.coef[row], path.intercept[row], cut_short)

    def by_bic(self, problem: Problem, lambdas: Array, weight: float) -> Tuned:
        """Score each set of genes that the path visits, up to n / log n genes."""
        path = problem.path(self.penalty, lambdas, most=default_size(len(problem.outcome)))
        is_gene = ~problem.is_free[problem.ones :] & (path.coef != 0)
        sets = [tuple(problem.ones + np.flatnonzero(row)) for row in is_gene]
        columns = {genes: np.array(genes, dtype=int) for genes in sets}
        score = {genes: extended_bic(problem, columns[genes], self.p, weight) for genes in columns}
        table = pd.DataFrame({"criterion": [score[genes] for genes in sets], "se": np.nan})
        best = sets[best_row(table)]
        row = max(row for row, genes in enumerate(sets) if genes == best)
        point = estimate(problem, columns[best], path.lambdas[row], self.p, weight)
        fit = problem.in_units([point])
        cut_short = path.ending not in (None, Ending.TOO_LARGE)
        return Tuned(path, table, row, fit.coef[0], fit.intercept[0], cut_short)


def cross_validate(
    in_fold: InFold, penalty: Penalty, lambdas: Array, splits: Splits, patience: int | None
) -> pd.DataFrame:
    """The held-out deviance per sample, and its standard error, at each lambda that is reached."""
    asked = set(lambdas)

    def losses(train: Array, test: Array) -> Iterator[float]:
        fold = in_fold(train)
        held_out_deviance = fold.observed.held_out(train, test)
        with suppress(PathEnds):  # a fold that saturates has no more losses to give
            for point in fold.follow(penalty, fold.without_jumps(penalty, lambdas), IN_FOLDS):
                if point.lam in asked:
                    yield float(held_out_deviance(fold.predictor(point)))

    return tune(pd.Index(lambdas), losses, splits, patience)
