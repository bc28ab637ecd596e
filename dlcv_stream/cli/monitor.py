import time

import click


@click.command()
@click.argument("metrics", metavar="[HOST:]PORT")
@click.option("--interval", type=click.FloatRange(0.1), default=1.0, show_default=True, help="Seconds between views.")
@click.option("--once", is_flag=True, help="Print one view, and exit.")
def monitor(metrics: str, interval: float, once: bool) -> None:
    """Watch a service that was started with --metrics, stream by stream."""
    from http.client import HTTPConnection, HTTPException

    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    from ..report.dashboard import Streams, inputs_of, parse, table_of
    from ..transport.endpoint import metrics_address

    host, port = metrics_address(metrics.removeprefix("http://").removesuffix("/metrics"), insecure=True)

    def fetch() -> tuple[Streams, int, float]:
        connection = HTTPConnection(host, port, timeout=5)
        try:
            connection.request("GET", "/metrics")
            return *parse(connection.getresponse().read(64 << 20).decode()), time.monotonic()
        except (OSError, HTTPException) as error:
            raise ValueError(f"no metrics at {host}:{port} ({error}); is the service running with --metrics?") from None
        finally:
            connection.close()

    before, _, then = fetch()
    with Live(console=Console(), auto_refresh=False) as view:
        while True:
            try:
                time.sleep(interval)
                streams, ignored, now = fetch()
            except KeyboardInterrupt:
                return
            except ValueError as error:  # the service may be restarting
                if once:
                    raise
                view.update(Text(str(error)), refresh=True)
                continue
            tables = inputs_of(streams, before, now - then), table_of(streams, before, now - then, ignored)
            view.update(Group(*(table for table in tables if table)), refresh=True)
            before, then = streams, now
            if once:
                return
