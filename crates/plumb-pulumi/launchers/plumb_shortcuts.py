"""Spares the Python SDK work whose result plumb does not use."""


def import_sdk(debug: bool) -> None:
    import pulumi.log

    if not debug:
        pulumi.log.debug = lambda *arguments, **options: None
