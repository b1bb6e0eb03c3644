"""Three ways through model space: all of it, a Markov chain, and a screened stochastic search."""

import math
import statistics
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.random import Generator

from hdteach.bayes.space import Model, Posterior, flip
from hdteach.core.checks import Array

Scores = dict[Model, float]

MOST_TO_ENUMERATE = 20
START_SIZE = 3  # genes in a random starting model
SCREENED = 20  # additions that S5 considers at each step
POWERS = np.repeat(np.linspace(0.4, 1, 20) ** 2, 20)  # its power h of the posterior, step by step


def enumeration(posterior: Posterior) -> Iterator[Model]:
    """Score every model, and yield the best of each size."""
    if posterior.p > MOST_TO_ENUMERATE:
        raise ValueError(
            f"Enumeration takes at most {MOST_TO_ENUMERATE} genes, and there are {posterior.p}. "
            'Use search="s5".'
        )
    for k in range(posterior.max_size + 1):
        models = list(combinations(range(posterior.p), k))
        yield models[posterior(models).argmax()]


def random_start(posterior: Posterior, rng: Generator) -> Model:
    """A few genes at random, or none if those cannot be in one model."""
    genes = rng.choice(posterior.p, min(START_SIZE, posterior.p), replace=False)
    model = tuple(sorted(genes.tolist()))
    score, _ = posterior([model, ()])  # a search needs the score of whichever it starts from
    return model if np.isfinite(score) else ()


# The birth-death chain


def update(posterior: Posterior, model: Model, j: int, u: float) -> Model:
    """One birth-death step: propose to flip gene j, and accept if u is below alpha."""
    # log w(M^j) - log w(M)
    log_ratio = posterior.log_ratio(model, j)
    # alpha = min(1, w(M^j) / w(M))
    alpha = math.exp(min(0, log_ratio))
    if u < alpha:
        return flip(model, j)
    return model


def sweep(posterior: Posterior, chains: list[Model], rng: Generator) -> list[Model]:
    """Offer every gene a flip, in random order. `chains` holds the model of each chain."""
    order = rng.permutation(posterior.p)
    uniforms = rng.uniform(size=len(order))
    posterior.expect_flips(order)
    for j, u in zip(order.tolist(), uniforms.tolist(), strict=True):
        moved = []
        for model in chains:
            # A chain that disagrees with the first about gene j uses 1 - u.
            agrees = (j in model) == (j in chains[0])
            moved.append(update(posterior, model, j, u if agrees else 1 - u))
        chains = moved
    return chains


def birth_death(posterior: Posterior, sweeps: int, rng: Generator) -> Iterator[Model]:
    """A Markov chain from the empty model. Yields the model after each sweep."""
    model: Model = ()
    posterior([model])
    for _ in range(sweeps):
        (model,) = sweep(posterior, [model], rng)
        yield model


def coupling_time(posterior: Posterior, most: int, rng: Generator) -> float:
    """The sweeps until two chains from independent starts are equal; infinite if over `most`."""
    chains = [random_start(posterior, rng), random_start(posterior, rng)]
    for count in range(1, most + 1):
        chains = sweep(posterior, chains, rng)
        if chains[0] == chains[1]:
            return count
    return np.inf


# S5


def screen(model: Model, products: Array) -> list[int]:
    """The genes outside the model that are most correlated with its residuals.

    `products` holds x_j' (dl / d eta) for every standardised gene j.
    """
    strength = np.abs(products)
    strength[list(model)] = -1  # the model's own genes come last
    count = min(SCREENED, len(strength) - len(model))
    strongest = np.argpartition(-strength, count - 1)[:count]
    return sorted(strongest.tolist())


def draw(scores: Scores, h: float, rng: Generator) -> Model:
    """One of the models, with probability proportional to w(M)^h. `scores` maps M to its score."""
    models = list(scores)
    v = h * np.array(list(scores.values()))
    G = rng.gumbel(size=len(models))
    return models[(v + G).argmax()]


def s5_step(model: Model, additions: Scores, deletions: Scores, h: float, rng: Generator) -> Model:
    """One step of one run, given the scores of the model's screened additions and deletions."""
    # Draw one addition and one deletion.
    finalists = {}
    for candidates in (additions, deletions):
        if candidates:  # the empty model has no deletions, and the full one no additions
            drawn = draw(candidates, h, rng)
            finalists[drawn] = candidates[drawn]
    # Move to one of the two, unless neither is possible.
    if max(finalists.values()) == -np.inf:
        return model
    return draw(finalists, h, rng)


def s5(posterior: Posterior, runs: int, rng: Generator) -> Iterator[tuple[int, Model]]:
    """Simplified shotgun stochastic search with screening. Yields (run, model) after each step.

    It is an optimiser, not a sampler: its visits are not posterior probabilities. The last model,
    whose run is numbered `runs`, is the result of `climb`.

    The runs take turns, so that they can share batches. Each goes on until it reaches a model whose
    moves have not been scored, and waits there. Models of one size need little padding, so a round
    scores the moves of the waiting models of the commonest size.
    """
    current = [random_start(posterior, rng) for _ in range(runs)]
    steps = [0] * runs
    known: dict[Model, tuple[Scores, Scores]] = {}
    while waiting := [current[run] for run in range(runs) if steps[run] < len(POWERS)]:
        size = statistics.mode(len(model) for model in waiting)
        known |= moves(posterior, [model for model in waiting if len(model) == size])
        for run in range(runs):
            while steps[run] < len(POWERS) and current[run] in known:
                additions, deletions = known[current[run]]
                h = POWERS[steps[run]]
                current[run] = s5_step(current[run], additions, deletions, h, rng)
                steps[run] += 1
                yield run, current[run]
    yield runs, climb(posterior)


def moves(posterior: Posterior, models: list[Model]) -> dict[Model, tuple[Scores, Scores]]:
    """The scores of each model's screened additions and of its deletions, from one batch."""
    found = {}
    for model, genes in zip(models, screen_each(posterior, models), strict=True):
        found[model] = posterior.neighbours(model, genes), posterior.neighbours(model, model)
    posterior([M for additions, deletions in found.values() for M in additions + deletions])

    def scored(candidates: list[Model]) -> Scores:
        return {M: posterior.scores.get(M, -np.inf) for M in candidates}

    return {
        M: (scored(additions), scored(deletions)) for M, (additions, deletions) in found.items()
    }


def screen_each(posterior: Posterior, models: list[Model]) -> list[list[int]]:
    """`screen` for several scored models, with one pass over the genes."""
    products = posterior.fitter.residual_products(models)
    return [screen(model, row) for model, row in zip(models, products, strict=True)]


def climb(posterior: Posterior) -> Model:
    """From the best model so far, add, drop or swap one gene for as long as that improves it."""
    while True:
        best = posterior.best()
        # An addition to a model that has lost one gene is a swap.
        bases = [best, *posterior.neighbours(best, best)]
        bases = [M for M, score in zip(bases, posterior(bases), strict=True) if score > -np.inf]
        additions = []
        for model, genes in zip(bases, screen_each(posterior, bases), strict=True):
            additions += posterior.neighbours(model, genes)
        posterior(additions)
        if posterior.best() == best:
            return best
