"""The default on further ordinary samples, which R packages publish.

Run ``python benchmarks/more_samples.py``. It needs ``Rscript`` with psychTools, sirt, TAM and CDM.
Nobody knows who was careless in these, so it can show harm, and no gain.
"""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

import robirt

from cases import show

EXPORT = r"""
suppressMessages(library(psychTools)); setwd(commandArgs(TRUE)); dir.create("scales")
from <- function(name, package) get(data(list = name, package = package))
keyed <- function(name, x, keys) {  # a minus marks a reversed item
  signed <- unlist(keys)
  book <- data.frame(item = sub("^-", "", signed), scale = rep(names(keys), lengths(keys)),
                     reverse = as.integer(startsWith(signed, "-")))
  book <- book[!duplicated(book$item), ]
  write.csv(book, paste0("scales/", name, ".csv"), row.names = FALSE)
  write.csv(x[, colnames(x) %in% book$item], paste0(name, ".csv"), row.names = FALSE)
}
by_stem <- function(name, x, items, letters = 0) {
  own <- grep(items, colnames(x), value = TRUE)
  keyed(name, x, split(own, paste0("s", substr(own, 1, letters))))
}
anxiety <- function(x, calm) {
  own <- names(x)[4:23]
  list(anxiety = ifelse(own %in% calm, paste0("-", own), own))
}
keyed("bfi", bfi, bfi.keys)
keyed("epi", epi, epi.keys[c("E", "N", "L")])
keyed("spi", spi, spi.keys[6:32])
keyed("Athenstaedt", Athenstaedt, Athenstaedt.keys[2:3])
keyed("sai", sai, anxiety(sai, c("calm", "secure", "at.ease", "rested", "comfortable",
  "confident", "relaxed", "content", "joyful", "pleasant")))
keyed("tai", tai, anxiety(tai, c("pleasant", "rested", "calm", "happy", "secure", "decisive",
  "content", "steady")))
keyed("msq", msq, list(
  energy = c("active", "energetic", "vigorous", "wakeful", "wide.awake", "full.of.pep", "lively",
             "-sleepy", "-tired", "-drowsy"),
  tension = c("intense", "jittery", "fearful", "tense", "clutched.up", "-quiet", "-still",
              "-placid", "-calm", "-at.rest")))
by_stem("ability", ability, ".")
by_stem("blot", blot, ".")
by_stem("data.big5.qgraph", from("data.big5.qgraph", "sirt"), ".", 1)
by_stem("data.si09", from("data.si09", "sirt"), "[0-9]", 4)
by_stem("data.g308", from("data.g308", "sirt"), ".")
by_stem("data.math", from("data.math", "sirt")$data, "^M")
by_stem("data.geiser", from("data.geiser", "TAM"), ".")
by_stem("data.ctest1", from("data.ctest1", "TAM"), "T1")
by_stem("data.Students", from("data.Students", "CDM"), "[0-9]", 2)
by_stem("data.ecpe", from("data.ecpe", "CDM")$data, "^E")
by_stem("data.mg", from("data.mg", "CDM"), "^I")
"""


def harm(path):
    scales = path.parent / "scales" / path.name
    screening = robirt.screen(path, scales=scales)
    scores = robirt.score(path, scales=scales)
    moved = np.abs(scores.theta - robirt.score(path, scores.items, "eap").theta) > 0.3
    return {
        "sample": path.stem,
        "size": f"{len(moved):,} x {len(scores.items)}",
        "flagged": f"{screening.flag.mean():.1%}",
        "scores moved by over 0.3 SD": f"{moved.mean():.1%}",
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "export.R").write_text(EXPORT)
        subprocess.run(["Rscript", Path(folder, "export.R"), folder], check=True)
        show([harm(path) for path in sorted(Path(folder).glob("*.csv"))])
