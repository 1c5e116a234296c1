from robirt.cli.shared import Output


def demo(*, output: Output = None) -> None:
    """Simulate a survey with careless respondents, then score it, screen it and write a report.

    Parameters
    ----------
    output
        The folder to write to. By default robirt-demo, or robirt-demo-2 if that exists, and so on.
    """
    from robirt.tasks.demo import run_demo

    print(run_demo(output))
