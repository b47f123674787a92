"""The official client, with time limits, and with nothing that it prints reaching the user."""

import io
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError

SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
SLOWEST_BYTES_PER_SECOND = 50_000
MOST_PAGES = 200
NEW_TOKEN = (
    "Make a token on Kaggle's Settings page, and put it in KAGGLE_API_TOKEN or "
    "~/.kaggle/access_token."
)


class KaggleError(UserError):
    """A call failed, or had no answer in time."""


class KaggleRefusalError(KaggleError):
    """Kaggle answered no, so the call certainly had no effect."""


@dataclass(frozen=True)
class Submission:
    ref: int
    description: str
    status: str
    """pending, complete or error."""
    public_score: str | None
    error: str | None


class Kaggle:
    def __init__(self, competition: str, timeout: float) -> None:
        if not SLUG.fullmatch(competition):
            raise UserError(
                f"{competition!r} is no competition's name. Give the end of its address."
            )
        self.competition = competition
        self.timeout = timeout
        self.secrets = [os.environ.get(name) for name in ("KAGGLE_KEY", "KAGGLE_API_TOKEN")]
        for name in ("VERBOSE", "VERBOSE_OUTPUT"):  # They make the client print its credentials.
            os.environ.pop(name, None)
        self.api = self._call("signing in", self._signed_in)

    def _signed_in(self) -> Any:
        from kaggle import api
        from kagglesdk.kaggle_env import get_access_token_from_env

        token, _ = get_access_token_from_env()
        try:
            api.authenticate()
        except SystemExit:
            if not token:
                raise UserError(f"there are no Kaggle credentials. {NEW_TOKEN}") from None
            _ask_about(api, token)
            raise UserError(f"your Kaggle token has expired or is invalid. {NEW_TOKEN}") from None
        finally:
            self.secrets += [token, *map(api.config_values.get, ("key", "token"))]
        return api

    def details(self) -> Any:
        return self._request("get_competition", competition_name=self.competition)

    def submissions_left(self) -> int:
        return int(
            self._request(
                "get_submission_limits", competition_name=self.competition
            ).num_allowed_now
        )

    def submission(self, ref: int) -> Submission:
        return _submission(self._request("get_submission", ref=ref))

    def submissions(self) -> list[Submission]:
        found: list[Submission] = []
        token = ""
        for _ in range(MOST_PAGES):
            page = self._request(
                "list_submissions",
                competition_name=self.competition,
                page_token=token,
                page_size=100,
            )
            found += map(_submission, page.submissions or ())
            if not (token := page.next_page_token):
                return found
        raise KaggleError("Kaggle's list of submissions does not end.")

    def upload(self, path: Path, description: str) -> int:
        """The server's reference, or 0 if its reply has none."""
        reply = self._call(
            "uploading",
            lambda: self.api.competition_submit(
                str(path), description, self.competition, quiet=True
            ),
            self.timeout + path.stat().st_size / SLOWEST_BYTES_PER_SECOND,
        )
        if reply.message == self.api.COMPETITION_SUBMIT_UPLOAD_FAILED_MESSAGE:
            raise KaggleRefusalError("the upload failed. Try again.")
        return int(reply.ref or 0)

    def download(self, folder: Path) -> None:
        self._call(
            "downloading",
            lambda: self.api.competition_download_files(self.competition, str(folder), force=True),
            progress=lambda: sum(file.stat().st_size for file in folder.iterdir()),
        )

    def _request(self, method: str, **fields: Any) -> Any:
        def send() -> Any:
            from kagglesdk.competitions.types import competition_api_service as types

            request = getattr(types, f"Api{method.title().replace('_', '')}Request")()
            for name, value in fields.items():
                setattr(request, name, value)
            with self.api.build_kaggle_client() as client:
                return getattr(client.competitions.competition_api_client, method)(request)

        return self._call(method.replace("_", " "), send)

    def _call(
        self,
        doing: str,
        function: Callable[[], Any],
        limit: float | None = None,
        progress: Callable[[], int] = int,
    ) -> Any:
        """The client has no time limit, so it runs in a thread that can be left behind."""
        result: Future[Any] = Future()

        def work() -> None:
            try:
                result.set_result(function())
            except Exception as error:
                result.set_exception(error)

        thread = threading.Thread(target=work, daemon=True)
        reached = None
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            thread.start()
            while thread.is_alive() and reached != (reached := progress()):
                thread.join(limit or self.timeout)
        if not result.done():
            raise KaggleError(
                f"Kaggle did not answer within {limit or self.timeout:.0f} s ({doing})."
            )
        if error := result.exception():
            raise self._explained(doing, error)
        return result.result()

    def _explained(self, doing: str, error: BaseException) -> UserError:
        if isinstance(error, UserError):
            return error
        status, reason = _status_and_reason(error)
        reason = self._without_secrets(reason.rstrip("."))
        if status == HTTPStatus.UNAUTHORIZED:
            return KaggleRefusalError(
                f"Kaggle refused your credentials, which may have expired: {reason}. {NEW_TOKEN}"
            )
        if 400 <= status < 500 and status != HTTPStatus.REQUEST_TIMEOUT:
            return KaggleRefusalError(f"Kaggle refused ({doing}): {reason}.")
        return KaggleError(f"the call to Kaggle failed ({doing}): {reason}.")

    def _without_secrets(self, text: str) -> str:
        text = re.sub(r"\?\S+|(?<=Bearer ).*|(?<=Basic )\S+", "", text)  # Signed URLs too.
        for secret in filter(None, self.secrets):
            text = text.replace(secret, "...")
        return " ".join(text.split())[:500]


def _ask_about(api: Any, token: str) -> None:
    """The client hides why a token was refused. Asked again, Kaggle's error gets through."""
    from kagglesdk.security.types.oauth_service import IntrospectTokenRequest

    request = IntrospectTokenRequest()
    request.token = token
    with api.build_kaggle_client() as client:
        client.security.oauth_client.introspect_token(request)


def _status_and_reason(error: BaseException) -> tuple[int, str]:
    """The client's own message drops the reason, unless it is at the top of the reply."""
    response = getattr(error, "response", None)
    if response is None:
        return 0, str(error)
    with suppress(ValueError, AttributeError):  # The reply may be anything, such as a proxy's page.
        body = response.json()
        found = body.get("error") or body
        if isinstance(found, str):
            return response.status_code, str(body.get("error_description") or found)
        status = int(found.get("code") or 0) if response.ok else response.status_code
        return status, str(found.get("message") or error)
    return response.status_code, str(error)


def _submission(reply: Any) -> Submission:
    status = reply.status.name.lower()
    score = reply.public_score or None
    return Submission(
        reply.ref, reply.description or "", status, score, reply.error_description or None
    )
