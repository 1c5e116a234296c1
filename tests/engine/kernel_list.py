"""Print the kernels that each stage of work calls, for ``src/robirt/engine/kernel_list.json``."""

import json
import warnings
from pkgutil import resolve_name

import robirt
from robirt.engine.assistant import described
from robirt.engine.cache import KernelCache


def kernels_called():
    """By stage: each kernel's name and types, in order. It needs a process of its own."""
    items = robirt.random_items(12, 5, scales=2, reversed=0.3, seed=1)
    design = {
        "scales": {item.name: item.scale for item in items},
        "reverse": [item.name for item in items if item.keying.reverse],
    }
    calls, load = [], KernelCache.load_overload

    def noting(cache, signature, context):
        calls.append([cache.name, *map(described, signature)])
        return load(cache, signature, context)

    KernelCache.load_overload = noting
    data = robirt.simulate(items, 300, behaviours="back-random:0.2:0.5", seed=1).to_polars()
    stages = {
        "calibration": lambda: robirt.calibrate(data, **design),
        "mixture": lambda: robirt.score(data, **design),
        "weighted": lambda: robirt.score(data, items, "huber"),
        "screen": lambda: robirt.screen(data, **design).to_polars(),
        "report": lambda: robirt.report(data, **design).html,
    }
    found = {}
    for stage, work in stages.items():
        for name in {call[0] for call in calls}:
            resolve_name(name)._reset_overloads()  # so that its next call is noted again
        calls.clear()
        work()
        found[stage] = list(calls)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    blocks = (
        f'"{stage}": [\n' + ",\n".join(map(json.dumps, calls)) + "\n]"
        for stage, calls in kernels_called().items()
    )
    print("{\n" + ",\n".join(blocks) + "\n}")
