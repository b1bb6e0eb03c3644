"""What a student is told, and the code that they start from."""

from hdteach.course.challenges.parts import HELD_BACK, PARTS

NUMERALS = {1: "I", 2: "II", 3: "III", 4: "IV"}
CASES = "`case` is 1 for a patient with the disease, and 0 for a control."
DEATHS = "`time` is the days of follow-up; `event` is 1 if it ended in death, and 0 if censored."
TASKS = {
    1: f"""{CASES} A few genes differ between the groups, and batch effects move all of them.

Give each of the {HELD_BACK} patients in `test.csv` a `risk`: any number that is larger when you
think the disease more likely. You are scored by the AUC on those patients. Give also your
`estimate` of that AUC, from the training patients alone. The gap between the two is reported, so
keep every step that learns from the data inside your folds.""",
    2: f"""{DEATHS}
One pathway drives the hazard. A few genes reflect it, and batch effects move all of them.

Give each of the {HELD_BACK} patients in `test.csv` a `risk`: any number that is larger when you
expect an earlier death. You are scored by Harrell's C on those patients. Give also your
`estimate` of that C, from the training patients alone. The gap between the two is reported, so
keep every step that learns from the data inside your folds.""",
    3: f"""{DEATHS}
Some genes act on the hazard. Others are merely correlated with them.

List the genes that act on the hazard, by a method that holds the false discovery rate to 0.2. You
are scored by power, the share of those genes that you find, and by the false discovery proportion,
the share of your list that is wrong. A gene that is only correlated with a true one is wrong.""",
    4: f"""{CASES}
A handful of genes act on the odds of the disease. Others are merely correlated with them.

Find exactly that handful. You are scored by power, the share of those genes that you find, and by
the false discovery proportion, the share of your list that is wrong. A model that predicts well
may still hold many wrong genes.""",
}
BRIEF = """# Challenge {numeral}: {title}

These simulated data are yours alone: a classmate's answer is of no use with them.
`train.csv` has a row for each of {n} patients. The columns that start with G are genes.

{task}

`starter.py` reads the data and writes an answer in the right form. Run it in this folder, or paste
it into a notebook here. Hand in `part-{part}-answer.csv`, with the {rows}' names as they are.
Your result is shown beside that of the method of Part {numeral}, on the same data.
"""
READ = """import pandas as pd

import hdteach as hd

train = pd.read_csv("train.csv", index_col="patient")
X = train.filter(regex="^G")
y = {outcome}
"""
PREDICT = """new = pd.read_csv("test.csv", index_col="patient")

# Replace these two lines with your analysis.
risk = [0.0] * len(new)  # one number for each row of new; larger is worse
estimate = 0.5  # the {measure} that you expect on these patients

answer = pd.DataFrame({{"patient": new.index, "risk": list(risk), "estimate": estimate}})
answer.to_csv("part-{part}-answer.csv", index=False)
"""
SELECT = """
# Replace this line with your analysis.
chosen = []  # names of genes, such as X.columns[model.get_support()]

answer = pd.DataFrame({{"gene": X.columns, "selected": X.columns.isin(chosen).astype(int)}})
answer.to_csv("part-{part}-answer.csv", index=False)
"""


def brief(number: int) -> str:
    part = PARTS[number]
    rows = "patients" if part.predicts else "genes"
    about = {"numeral": NUMERALS[number], "title": part.title, "n": part.n}
    return BRIEF.format(**about, task=TASKS[number], part=number, rows=rows)


def starter(number: int, classes: bool) -> str:
    outcome = 'train["case"]' if classes else 'hd.surv(train["time"], train["event"])'
    template = READ + (PREDICT if PARTS[number].predicts else SELECT)
    return template.format(outcome=outcome, measure="AUC" if classes else "C", part=number)
