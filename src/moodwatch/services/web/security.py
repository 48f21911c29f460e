"""Who may ask: the Host and Origin checks, the token, and the headers that confine a page."""

import hmac
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Body, Cookie, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moodwatch.config.web import Web, is_loopback

_COOKIE = "moodwatch_session"
_COOKIE_LIFETIME_S = 30 * 86_400
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache, private",
}
_bearer = HTTPBearer(auto_error=False, description="Needed when the server was given a token.")


class OriginGuard:
    """Middleware that turns away requests made by other sites' pages."""

    def __init__(self, app: ASGIApp, web: Web) -> None:
        self.app = app
        self.allowed_hosts = [name.lower() for name in web.allowed_hosts]
        self.has_token = web.required_token() is not None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        objection = self._objection(Headers(scope=scope))
        app = JSONResponse({"detail": objection}, 403) if objection else self.app
        return await app(scope, receive, send_confined)

    def _objection(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _host_name(f"//{host}")
        # A page that points its own name at this server gets nothing where a token is asked for.
        any_name = self.has_token and not self.allowed_hosts
        if not (any_name or is_loopback(name) or name in self.allowed_hosts):
            return "this host name is not listed under [web] allowed_hosts"
        is_own = origin in (None, f"http://{host}", f"https://{host}")
        is_proxy = any(origin == f"https://{allowed}" for allowed in self.allowed_hosts)
        # Another site may link to the dashboard, and no more than that.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_link = headers.get("sec-fetch-dest") == "document"
        if not (is_own or is_proxy) or (is_foreign and not is_link):
            return "requests from other sites are refused"
        return None


def _host_name(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


@dataclass(frozen=True)
class TokenAuth:
    """The token: scripts send it with each request, and browsers trade it for a cookie."""

    token: str | None

    async def check(
        self,
        bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
        cookie: Annotated[str, Cookie(alias=_COOKIE, include_in_schema=False)] = "",
    ) -> None:
        """A dependency of every route that shows or changes data."""
        if not _same(cookie, self._session):
            self._check_token(bearer.credentials if bearer else "")

    def routes(self) -> APIRouter:
        """Signing in and out."""
        router = APIRouter()

        @router.post("/api/session", status_code=204, include_in_schema=False)
        async def sign_in(
            token: Annotated[str, Body(embed=True, max_length=1000)],
            request: Request,
            response: Response,
        ) -> None:
            self._check_token(token)
            response.set_cookie(
                _COOKIE,
                self._session,
                max_age=_COOKIE_LIFETIME_S,
                secure=request.headers.get("origin", "").startswith("https:"),
                httponly=True,
                samesite="strict",
            )

        @router.delete("/api/session", status_code=204, include_in_schema=False)
        async def sign_out(response: Response) -> None:
            response.delete_cookie(_COOKIE, httponly=True, samesite="strict")

        return router

    @property
    def _session(self) -> str:
        return hmac.new((self.token or "").encode(), _COOKIE.encode(), "sha256").hexdigest()

    def _check_token(self, given: str) -> None:
        if self.token and not _same(given, self.token):
            raise HTTPException(
                401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"}
            )


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)
