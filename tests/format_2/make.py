"""Write the files beside this one. Run it with the ldarepro of commit e32d915, whose format they stand for."""

import shutil
from pathlib import Path

import pandas as pd
from samples import letters

import ldarepro
from ldarepro import cli
from ldarepro.gibbs.fitting import Settings
from ldarepro.reproduce.experiment import Protocol, run_experiment

HERE = Path(__file__).parent

run_experiment(Protocol((0.1,), (3,), 1, (2, 3, 4), 40, 50, 20, 10, Settings(sweeps=20, keep=5)), HERE / "run")

# The table has duplicates, an empty document, a short footer, and a second column of text.
table = letters(40).rename(columns={"text": "title"}).assign(id=range(100, 140), text="Filed by the night desk")
table["title"] += " Ferry Press reserves worldwide rights"
table = pd.concat([table, table.head(3).assign(id=[140, 141, 142]), table.head(1).assign(id=143, title="")])
table.to_csv(HERE / "letters.csv", index=False)

corpus = ldarepro.read_corpus(HERE / "letters.csv", text_column="title")
ldarepro.select(corpus, [2, 3, 4], sweeps=20, by="desk", out=HERE / "selection")
cli.main(
    [
        "apply",
        *map(str, [HERE / "selection", HERE / "letters.csv", "--text-column", "title", "--out", HERE / "shares.csv"]),
    ]
)
for path in [HERE / "selection" / "report.html", *HERE.glob("selection/figures/*")]:
    path.write_text("The content is left out, for its size.\n")
shutil.rmtree(HERE / "selection" / "states")
