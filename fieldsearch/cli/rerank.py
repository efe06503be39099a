"""The flags that choose a reranker, and `server`, which looks after a vision-language model's."""

import functools
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from fieldsearch.base.errors import QueryError
from fieldsearch.cli import options, output
from fieldsearch.cli.models import require_model
from fieldsearch.search.rerank import servers
from fieldsearch.search.rerank.settings import DEFAULT_ENCODER, Rerank

Command = Callable[..., None]
_server_model = click.option(
    "--server-model", metavar="NAME", help="Which of the server's models, if it has several."
)
_FLAGS = (
    click.option(
        *("--rerank", "using"),
        metavar="KEY|URL",
        help=f"Take a second look, with a model such as {DEFAULT_ENCODER} or with a server.",
    ),
    click.option("--depth", type=int, metavar="N", help="How many of the best to rerank."),
    click.option("--blend", type=float, metavar="0..1", help="The first stage's share. 0 is none."),
    _server_model,
    click.option("--prompt", metavar="TEXT", help="The server's question, with {query} in it."),
    click.option("--parallel", type=int, metavar="N", help="Requests at once. By default 4."),
    click.option("--timeout", type=float, metavar="SECONDS", help="For a request. By default 120."),
    click.option("--send-photos", is_flag=True, help="Agree that photos go to another computer."),
)
criteria = click.option(
    *("--criterion", "criteria"),
    multiple=True,
    metavar="QUESTION",
    help="A further Yes/No question for the server, scored by itself.",
)


def with_rerank(usual_depth: int) -> Callable[[Command], Command]:
    """Add the flags, and pass them to the command as one `rerank`, or as None."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def reranked(**given: Any) -> None:
            values = {name: given.pop(name, None) for name in vars(Rerank())}
            chosen = {n: v for n, v in values.items() if v not in (None, ()) and v is not False}
            if chosen and "using" not in chosen:
                flag = next(iter(chosen)).replace("_", "-").replace("criteria", "criterion")
                raise click.UsageError(f"--{flag} needs --rerank.")
            try:
                rerank = (
                    Rerank(depth=chosen.pop("depth", usual_depth), **chosen) if chosen else None
                )
            except QueryError as error:
                raise click.UsageError(str(error)) from None
            command(rerank=rerank, **given)

        for flag in reversed(_FLAGS):
            flag(reranked)
        return reranked

    return decorate


def make_ready(rerank: Rerank, yes: bool) -> None:
    """Ask before a download, and before photos first go to another computer."""
    if not rerank.is_server:
        require_model(rerank.using, yes)
    elif not (rerank.send_photos or servers.may_receive_photos(rerank.using)):
        detail = servers.describe_sending(rerank.using)
        if not output.agrees(f"{detail} Send them, now and in future?", default=False):
            raise click.ClickException(f"{detail} Nothing was sent. To agree, add --send-photos.")
        servers.set_allowed(rerank.using, True)


@click.group()
def server() -> None:
    """Set up an OpenAI-compatible server, whose vision-language model reranks results."""


@server.command("models")
@click.argument("address")
@options.as_json
def list_models(address: str, as_json: bool) -> None:
    """List the models that the server at ADDRESS offers."""
    from fieldsearch.search.rerank import by_server

    with output.job() as job:
        names = by_server.list_models(Rerank(servers.normalised(address)), job)
    output.print_json(names) if as_json else output.say("\n".join(names) or "It lists none.")


@server.command()
@click.argument("address")
@_server_model
@options.as_json
def test(address: str, server_model: str | None, as_json: bool) -> None:
    """Ask a model about a drawing. None of your photos is sent."""
    from fieldsearch.search.rerank import by_server

    rerank = Rerank(servers.normalised(address), server_model=server_model)
    with output.job() as job:
        found = by_server.try_out(rerank, job)
    output.print_json(asdict(found)) if as_json else output.say(found.describe())


@server.command()
@click.argument("address")
def key(address: str) -> None:
    """Save the server's key in the system's keyring. It is asked for, or read from a pipe."""
    host = servers.origin(address)
    text = (
        click.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    )
    if not text.strip():
        raise click.UsageError("The key is empty. `fieldsearch server forget` removes one.")
    servers.save_key(address, text)
    output.say(f"The key for {host} is in the keyring.")


@server.command()
@click.argument("address")
def forget(address: str) -> None:
    """Take back your agreement to send photos there, and remove its key from the keyring."""
    servers.forget(address)
    output.say(f"You will be asked before photos go to {servers.origin(address)}.")
