"""Talking to an OpenAI-compatible server: time-outs, retries, and finding its dialect.

It is asynchronous so that a request that hangs can be abandoned at once.
"""

import asyncio
import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from fieldsearch.base.errors import ServerError
from fieldsearch.search.rerank import servers
from fieldsearch.search.rerank.dialects import Dialect, Reply

RETRY_SECONDS: tuple[float, ...] = (1, 2, 4)
_BUSY_TRIES, _TIMED_OUT_TRIES = 8, 2
_LONGEST_WAIT_SECONDS = 600
_MAX_REPLY_BYTES = 10_000_000


class RequestFailed(ServerError):
    """One request came to nothing. The next may do better."""

    def __init__(self, cause: str, status: int = 0) -> None:
        super().__init__(cause)
        self.status = status


class Chat:
    """One event loop uses it. A plain `ServerError` means that no other request would succeed."""

    def __init__(self, address: str, key: str | None, timeout: float) -> None:
        self.address, self._key, self._timeout = address.removesuffix(servers.CHAT), key, timeout
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=None,
            trust_env=not servers.is_local(address),  # A proxy is another computer.
        )
        self._dialect: Dialect | None = None
        self._finding_dialect = asyncio.Lock()
        self._not_before = 0.0

    async def close(self) -> None:
        await self._http.aclose()

    async def models(self) -> list[str]:
        """Empty if the server does not list them."""
        with suppress(RequestFailed, LookupError, TypeError):
            return [str(each["id"]) for each in (await self._request("models"))["data"]]
        return []

    async def ask(self, model: str, question: str, image: str) -> Reply:
        """Requests go one at a time until one has succeeded, which settles the dialect."""
        async with self._finding_dialect:
            if self._dialect is None:
                dialect, reply = await self._find_dialect(model, question, image)
                self._dialect = dialect if reply.score is not None else None
                return reply
        return await self._put(self._dialect, model, question, image)

    async def _find_dialect(self, *asked: str) -> tuple[Dialect, Reply]:
        dialect, reply = await self._put_mending(Dialect(), *asked)
        if reply.score is None:
            with suppress(RequestFailed):
                dialect, reply = await self._put_mending(dialect.without_thinking(), *asked)
        if reply.from_text and reply.score is not None:
            with suppress(ServerError):
                if not (other := await self._put(Dialect(responses=True), *asked)).from_text:
                    return Dialect(responses=True), other
        return dialect, reply

    async def _put_mending(self, dialect: Dialect, *asked: str) -> tuple[Dialect, Reply]:
        while True:
            try:
                return dialect, await self._put(dialect, *asked)
            except RequestFailed as error:
                if error.status == 404:
                    raise ServerError(f"{error} Check the address and the model's name.") from None
                if error.status not in (400, 422) or not (mended := dialect.mended(str(error))):
                    raise
                dialect = mended

    async def _put(self, dialect: Dialect, *asked: str) -> Reply:
        document = await self._request(dialect.path, dialect.request(*asked))
        try:
            return dialect.read(document)
        except ValueError:
            raise RequestFailed("The server's reply was not an answer from a model.") from None

    async def _request(self, path: str, body: object = None) -> Any:
        tries, waits = 0, RETRY_SECONDS
        while True:
            while (pause := self._not_before - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            tries, most, asked_wait = tries + 1, len(waits) + 1, None
            failure: ServerError
            try:
                async with asyncio.timeout(self._timeout):
                    status, asked_wait, content = await self._exchange(path, body)
                if status == 200:
                    return json.loads(content)
                failure = self._refusal(status, content)
                passes = status in (408, 429) or (status >= 500 and status != 501)
                if not (passes and isinstance(failure, RequestFailed)):
                    raise failure
                most = _BUSY_TRIES if status == 429 else most
            except TimeoutError:
                most = _TIMED_OUT_TRIES
                failure = RequestFailed(
                    f"The server did not answer within {self._timeout:g} s. If it is only slow, "
                    "raise the time-out or send fewer requests at once."
                )
            except (httpx.ConnectError, httpx.InvalidURL, httpx.ProxyError) as error:
                most = most if self._dialect else 1
                failure = ServerError(
                    f"No server answers at {self.address} ({error}). Check the address, and that "
                    "the server is running."
                )
            except (httpx.HTTPError, ValueError, RecursionError):
                failure = RequestFailed("The server's reply was cut off, or was not JSON.")
            if tries >= most:
                raise failure
            await self._back_off(asked_wait, waits[min(tries, len(waits)) - 1])

    async def _back_off(self, asked: float | None, usual: float) -> None:
        if asked is None:
            await asyncio.sleep(usual)
        elif asked > _LONGEST_WAIT_SECONDS:
            raise ServerError(
                f"{self.address} asks for a pause of {asked / 60:,.0f} minutes. Refine again "
                "after that: the scores so far are kept."
            )
        else:  # It holds for every request.
            self._not_before = max(self._not_before, time.monotonic() + asked)

    async def _exchange(self, path: str, body: object) -> tuple[int, float | None, bytes]:
        method, content = "GET" if body is None else "POST", bytearray()
        async with self._http.stream(method, f"{self.address}/{path}", json=body) as response:
            async for piece in response.aiter_bytes():
                content += piece
                if len(content) > _MAX_REPLY_BYTES:
                    raise RequestFailed("The server's reply was far too long.")
        return response.status_code, _seconds(response.headers.get("Retry-After")), bytes(content)

    def _refusal(self, status: int, content: bytes) -> ServerError:
        said = content[:10_000].decode(errors="replace")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            error = json.loads(said)["error"]
            said = str(error if isinstance(error, str) else error["message"])
        said = " ".join((said.replace(self._key, "…") if self._key else said).split())[:300]
        cause = f"The server answered HTTP {status}{f' ({said})' if said else ''}."
        if status in (401, 403):
            # Its own words may quote part of the key.
            return ServerError(
                f"{self.address} refused {'the key' if self._key else 'a request without a key'} "
                f"(HTTP {status}). Put the right one in {servers.KEY_VARIABLE}, or save it in the "
                "keyring with: fieldsearch server key ADDRESS"
            )
        if 300 <= status < 400:
            return ServerError(f"{self.address} redirects elsewhere. Give the final address.")
        if "mmproj" in said:
            return ServerError(f"{cause} Start the server with the model's mmproj file.")
        if b"insufficient_quota" in content:
            return ServerError(f"{cause} Add credit to the account: the scores so far are kept.")
        return RequestFailed(cause, status)


def _seconds(retry_after: str | None) -> float | None:
    """The header holds either a number of seconds or a date."""
    with suppress(ValueError, TypeError):
        return max(0.0, float(retry_after or ""))
    with suppress(ValueError, TypeError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return None
