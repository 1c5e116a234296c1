from robirt.cli.shared import Output


def demo(*, output: Output = None) -> None:
    """Try robirt on a simulated survey: scores, flags and a report.

    Parameters
    ----------
    output
        The folder to write to. By default robirt-demo, or robirt-demo-2 if that exists, and so on.
    """
    from robirt.tasks.demo import run_demo

    print(run_demo(output))
