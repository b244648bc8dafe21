"""The serve command."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import lookabout
from lookabout.cli.options import Advisor, Colour, Host, Name, Port, Public
from lookabout.cli.summaries import show_columns, show_report, warn_of_unknown
from lookabout.cli.terminal import progress_bars, say

if TYPE_CHECKING:
    from lookabout.server.launch import Listening

_SHORTEST_TOKEN = 12
_SUFFIX = ".lookabout"


def serve(
    source: Annotated[
        Path, typer.Argument(metavar="INDEX|SOURCE|NAME", help="An index, photos, or a new name.")
    ],
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes that answer.")] = 1,
    host_name: Annotated[
        list[str] | None, typer.Option(help="A name by which visitors reach this server.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(envvar="LOOKABOUT_URL", help="The address that visitors open, at a proxy."),
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="Your own, in PEM.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its key, unless it is in that file.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="No HTTPS: a proxy gives it.")] = False,
    token: Annotated[
        str | None,
        typer.Option(envvar="LOOKABOUT_TOKEN", help="For changes. If not given, one is kept."),
    ] = None,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Replace the kept token, signing everyone out.")
    ] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow no changes.")] = False,
    public: Public = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="https://SITE", help="Another site, whose pages may search here."),
    ] = None,
    advisor: Advisor = "expected",
    name: Name = None,
    colour: Colour = None,
    words: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="The page's words, translated.")
    ] = None,
) -> None:
    """Serve the pages and the HTTP API. Photos are indexed first, and a new name starts empty."""
    from lookabout.publishing.pages import checked_words
    from lookabout.search.guide import ADVISORS
    from lookabout.search.inputs import checked_choice
    from lookabout.server.keys import token_for
    from lookabout.server.launch import Listening

    if token is not None and (len(token) < _SHORTEST_TOKEN or not token.isascii()):
        raise lookabout.LookaboutError(f"a token needs {_SHORTEST_TOKEN} or more ASCII characters")
    if new_token and (token or read_only):
        raise lookabout.LookaboutError(
            "--new-token is for the kept token; leave out --token, LOOKABOUT_TOKEN and --read-only"
        )
    if key and not certificate:
        raise lookabout.LookaboutError("--key is for --certificate; give that too")
    chosen: dict[str, Any] = {
        "host_names": tuple(host_name or ()),
        "advisor": checked_choice("advisor", advisor, ADVISORS),
        "origins": tuple(map(_origin_of, allow_origin or ())),
        "words": checked_words(words) if words else None,
    }
    url = _root_of(url) if url else None
    index = _index_of(source, public or [], may_be_new=not read_only)
    index.set_appearance(name, colour)
    how = Listening(host, port, workers, keys_folder(index), certificate, key, plain, url)
    if read_only or token:
        run(index, how, None if read_only else token, shows_token=False, **chosen)
    else:
        run(index, how, token_for(index.folder, how.keys_folder, new_token), **chosen)


def _origin_of(address: str) -> str:
    """As a browser sends it."""
    match = re.match(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(/|$)", address.lower())
    if not match:
        raise lookabout.LookaboutError(f"{address} is no site; write it like https://example.org")
    is_usual_port = (match[1], match[3]) in (("http", ":80"), ("https", ":443"))
    return f"{match[1]}://{match[2]}{'' if is_usual_port else match[3] or ''}"


def _root_of(address: str) -> str:
    """With the slash that the pages' relative links need."""
    _origin_of(address)
    if re.search(r"[?#\s]", address):
        raise lookabout.LookaboutError(
            f"{address} has more than a site and a path; write it like https://example.org/guide/"
        )
    return f"{address.rstrip('/')}/"


def keys_folder(index: "lookabout.Index") -> Path:
    from lookabout.server import keys

    return keys.keys_folder(Path(typer.get_app_dir("lookabout")), index.folder)


def run(
    index: "lookabout.Index",
    how: "Listening",
    token: str | None,
    *,
    shows_token: bool = True,
    **chosen: Any,
) -> None:
    """`chosen` are further fields of `Settings`."""
    from lookabout.server import launch
    from lookabout.server.settings import Settings

    with index.reading():  # A damaged model is refused now, not at the first look.
        pass

    def announce(own_link: str, is_shared: bool) -> None:
        link = how.url or own_link
        if is_shared:
            import segno

            segno.make_qr(link).terminal(compact=True)
            if own_link.startswith("https") and not how.certificate:
                say("The certificate is self-signed, so each phone must accept it once.")
        if how.url:
            say(f"Listening: {own_link}")
        say(f"Visitors: {link}")
        if token:
            say(f"Operator: {link}operator" + f"#token={token}" * shows_token)
        show_columns(index.info())
        say("Press Ctrl-C to stop.")
        sys.stdout.flush()

    settings = Settings(str(index.folder), token, **chosen)
    launch.serve(settings, how, announce)


def _index_of(source: Path, public: list[str], may_be_new: bool) -> "lookabout.Index":
    from lookabout.store.database import is_index

    is_own_folder = is_index(source) or (source.suffix == _SUFFIX and _holds_nothing(source))
    folder = source if is_own_folder else Path(f"{source.resolve()}{_SUFFIX}")
    if may_be_new and _holds_nothing(source) and not is_index(folder):
        lookabout.create(folder)
        say(f"Started an empty collection in {folder}. Add its photos on the operator's page.")
    if is_index(folder):
        index = lookabout.open(folder)
        index.set_public(public)
        if folder != source and not _holds_nothing(source):
            say(f"Serving {folder}. To take in what has changed, use 'lookabout sync'.")
    else:
        with progress_bars() as progress:
            index = lookabout.build(source, folder, public=public, progress=progress)
        if index.report:
            show_report(index, index.report, json=False)
        say(f"The index is {folder}.")
    warn_of_unknown(index.info(), public)
    return index


def _holds_nothing(source: Path) -> bool:
    """An empty folder or a new name. A table that is missing is a mistake, not a name."""
    from lookabout.photos.sources import names_a_source

    if source.is_dir():
        return all(name.startswith(".") for name in os.listdir(source))
    return not source.exists() and source.absolute().parent.is_dir() and not names_a_source(source)
