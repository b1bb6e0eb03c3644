"""Checks for the exercises of chapter 4."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.cox import Cox, RiskSets
from hdteach.core.outcome import surv
from hdteach.course.checking import Answer, checker, close, compare, expect, expect_parts
from hdteach.data import simulate
from hdteach.survival.baseline import breslow
from hdteach.survival.curves import kaplan_meier, logrank, nelson_aalen, step
from hdteach.survival.metrics import concordance

TIES = (
    "Right without ties, but not with them. Everyone whose time is t or more is at risk at t, "
    "and that includes all who die or are censored at t."
)


def _sample(tied: bool) -> tuple[Array, Array, Array]:
    """Times, events and the true linear predictor of 60 patients, in no particular order."""
    data = simulate.survival(60, 2, censoring=0.35, random_state=0)
    time = np.ceil(4 * data.y["time"]) / 4 if tied else data.y["time"]
    return time.copy(), data.y["event"].copy(), data.X.to_numpy() @ [1, -0.5]


@checker("4.2")
def _kaplan_meier(survival_at: Answer) -> None:
    for tied in (False, True):
        time, event, _ = _sample(tied)
        y, middle = surv(time, event), np.sort(time[event])[event.sum() // 2]
        table, hazard = kaplan_meier(y), nelson_aalen(y)["cumulative_hazard"]
        for t in (middle + 1e-7, middle, time.min() / 2):
            answer = survival_at(time, event, t)
            expect_parts(answer, 2, "Return the pair S, se.")
            S, se = (step(table.index, table[c], t, b) for c, b in [("survival", 1), ("se", 0)])
            before = step(table.index, table["survival"], t, 1, left=True)
            compare(
                answer[0],
                S,
                TIES if tied else "Multiply 1 - d / n over the death times up to t.",
                (np.mean(time > t), "This counts the censored patients as deaths."),
                (np.mean(time[event] > t), "This drops the censored patients."),
                (before, "A death at exactly t counts: S(t) is the chance of living beyond t."),
                (np.exp(-step(table.index, hazard, t, 0)), "This is exp(-Nelson-Aalen)."),
            )
            compare(
                answer[1],
                se,
                "The standard error is S times the root of the sum of d / (n (n - d)).",
                (se**2, "This is the variance; take its square root."),
                (se / S, "This is the standard error of log S; multiply it by S."),
            )


@checker("4.3")
def _logrank(logrank_z: Answer) -> None:
    for tied, side in [(False, 1), (False, -1), (True, 1)]:  # group 1 fares worse, or better
        time, event, eta = _sample(tied)
        event[time.argmax()] = True  # a death with nobody else at risk
        y, group = surv(time, event), (side * eta > 0.3).astype(int)
        test = logrank(y, group)
        U = test.observed[1] - test.expected[1]
        z = U / np.sqrt(test.variance.loc[1, 1])
        binomial = Cox(y, "breslow")(0 * eta).information(group[:, None]).item()
        answer = logrank_z(time, event, group)
        expect(np.all(np.isfinite(answer)), "With one patient at risk, the term of V is zero.")
        compare(
            answer,
            z,
            TIES if tied else "Sum O - E and V over the death times first, and only then divide.",
            (z**2, "This is the chi-square; return its signed root."),
            (-z, "The sign is wrong: it is that of O - E for group 1."),
            (U / np.sqrt(binomial), "Tied deaths need the factor (n - d) / (n - 1) in V."),
        )


@checker("4.5")
def _likelihood(cox_likelihood: Answer) -> None:
    for tied in (False, True):
        time, event, eta = _sample(tied)
        at, answer = Cox(surv(time, event), "breslow")(eta), cox_likelihood(time, event, eta)
        expect_parts(answer, 2, "Return the pair value, gradient.")
        compare(
            answer[0],
            at.value,
            TIES if tied else "Sum over deaths only. A patient is in his or her own risk set.",
            (-at.value, "This is minus the log-likelihood."),
        )
        compare(
            answer[1],
            at.gradient,
            "mu_i is exp(eta_i) times the sum of 1 / W over the deaths up to and including Y_i.",
            (-at.gradient, "The sign is reversed: the gradient is delta - mu."),
        )
        far = cox_likelihood(time, event, eta + 1000)
        expect(
            close(far[0], at.value) and close(far[1], at.gradient),
            "Adding 1000 to eta should change nothing. Subtract its maximum before exp overflows.",
        )


@checker("4.6")
def _curves(survival_curves: Answer) -> None:
    for tied in (False, True):
        time, event, eta = _sample(tied)
        risk, new = RiskSets(surv(time, event), "breslow"), np.array([-1.0, 0.0, 0.7])
        times = np.r_[0.0, risk.times[[3, 15, 25]], time.max()]
        jumps = np.exp(breslow(eta, risk))
        baseline, ratio = step(risk.times, jumps, times, 0), np.exp(new)[:, None]
        plain = step(risk.times, np.exp(breslow(0 * eta, risk)), times, 0)
        before = step(risk.times, jumps, times, 0, left=True)
        compare(
            survival_curves(time, event, eta, new, times),
            np.exp(-ratio * baseline),
            TIES if tied else "The curve is exp(-Lambda_0(t) exp(eta_new)).",
            (np.exp(-ratio * plain), "This baseline is Nelson-Aalen's; weight by exp(eta)."),
            (ratio * baseline, "This is the cumulative hazard; turn it into survival."),
            (np.exp(-ratio * before), "Include the jump of a death at exactly t."),
        )


@checker("4.7")
def _concordance(harrell_c: Answer) -> None:
    for tied_times, tied_risks in [(False, False), (False, True), (True, True)]:
        time, event, risk = _sample(tied_times)
        risk = risk.round() if tied_risks else risk
        C = concordance(surv(time, event), risk)
        hint = "A tie in risk counts one half." if tied_risks else "Count the usable pairs only."
        if tied_times:
            hint = "At equal times, a death and a censoring can be compared; two deaths cannot."
        compare(
            harrell_c(time, event, risk),
            C,
            hint,
            (1 - C, "This is 1 - C: the patient who dies first should have the higher risk."),
            (
                concordance(surv(time, np.ones(len(time))), risk),
                "If the shorter time is censored, the order of the pair is unknown.",
            ),
        )


@checker("4.8")
def _landmark(landmark: Answer) -> None:
    for tied, start in [(False, 0.3), (False, 0.8), (True, 0.5)]:
        time, event, _ = _sample(tied)
        wait = np.random.default_rng(1).exponential(size=len(time))
        wait = np.ceil(4 * wait) / 4 if tied else wait  # some fall on the landmark itself
        response = np.where(wait < time, wait, np.inf)
        answer, keep = landmark(time, event, response, start), time > start
        expect_parts(answer, 3, "Return three arrays.")
        expect(
            all(len(part) == keep.sum() for part in answer),
            "Keep exactly the patients who are still followed after the landmark.",
        )
        compare(answer[0], time[keep] - start, "Restart the clock at the landmark.")
        compare(answer[1], event[keep], "The patients who remain keep their own event indicators.")
        compare(
            answer[2],
            response[keep] <= start,
            "The group is 1 for a response at or before the landmark.",
            (np.isfinite(response[keep]), "A response after the landmark is still in the future."),
        )
