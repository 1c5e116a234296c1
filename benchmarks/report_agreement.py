"""Do the report's list, reasons and pictures agree, on real people? It reads ``../shared``."""

import json
import os
import re
import warnings
from base64 import b64decode
from collections import Counter
from pathlib import Path

import robirt

SHARED = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).resolve().parents[2] / "shared"))
FILES = {"scales": "scales", "positions": "positions", "seconds": "times", "page_seconds": "times"}


def data_sets():
    folder = SHARED / "reference"
    yield "credential", folder / "credential.csv", {"times": folder / "credential_seconds.csv"}
    yield "bfi2", folder / "bfi2_as_answered.csv", {"scales": folder / "bfi2_scales.csv"}
    for responses in sorted(SHARED.glob("real/*/responses.csv")):
        paths = {responses.with_stem(name): option for name, option in FILES.items()}
        options = {option: path for path, option in paths.items() if path.exists()}
        name = responses.parent.name
        yield name, responses, options | {"randomized": name == "interoception"}


def counts(report):
    """From the data that the page draws."""
    page = json.loads(re.search(r'id="data">(.*?)</script>', report.html, re.DOTALL)[1])
    found = Counter(unlisted=page["everyone"] - len(page["people"]["rows"]))
    for person in page["people"]["rows"]:
        reasons, weights = person.get("reasons", []), b64decode(person["answers"].get("weight", ""))
        if person["suspect"]:
            found["suspect"] += 1
            found["nothing marked"] += all(len(reason) == 2 for reason in reasons)
            found["no numbers"] += not re.search(r"\d", reasons[0][1])
        else:
            found["not suspect"] += 1
            found["counts less"] += min(weights, default=255) / 255 < page["discounted"]
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    total = Counter()
    for name, responses, options in data_sets():
        total.update(found := counts(robirt.report(responses, conclusions=False, **options)))
        print(name, dict(found), flush=True)
    print("all", dict(total))
