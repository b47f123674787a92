"""The official client, with time limits, and with nothing that it prints reaching the user."""

import io
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError

SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
SLOWEST_BYTES_PER_SECOND = 50_000
MOST_PAGES = 200


class KaggleError(UserError):
    """A call failed, or had no answer in time."""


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
        self.competition, self.timeout = competition, timeout
        self.secrets = [os.environ.get(name) for name in ("KAGGLE_KEY", "KAGGLE_API_TOKEN")]
        for name in ("VERBOSE", "VERBOSE_OUTPUT"):  # They make the client print its credentials.
            os.environ.pop(name, None)
        self.api = self._call("signing in", _signed_in)
        if self.api is None:
            raise UserError(
                "there are no Kaggle credentials. Make a token on Kaggle's Settings page, and put "
                "it in KAGGLE_API_TOKEN or ~/.kaggle/access_token."
            )
        self.secrets += [self.api.config_values.get(name) for name in ("key", "token")]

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
        found, token = list[Submission](), ""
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

    def upload(self, path: Path, description: str) -> tuple[int, bool]:
        """The server's reference, or 0 with whether the file is known not to have arrived."""
        reply = self._call(
            "uploading",
            lambda: self.api.competition_submit(
                str(path), description, self.competition, quiet=True
            ),
            self.timeout + path.stat().st_size / SLOWEST_BYTES_PER_SECOND,
        )
        return int(
            reply.ref or 0
        ), reply.message == self.api.COMPETITION_SUBMIT_UPLOAD_FAILED_MESSAGE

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

        thread, reached = threading.Thread(target=work, daemon=True), None
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            thread.start()
            while thread.is_alive() and reached != (reached := progress()):
                thread.join(limit or self.timeout)
        if not result.done():
            raise KaggleError(
                f"Kaggle did not answer within {limit or self.timeout:.0f} s ({doing})."
            )
        if error := result.exception():
            raise KaggleError(f"Kaggle refused or failed ({doing}): {self._without_secrets(error)}")
        return result.result()

    def _without_secrets(self, error: BaseException) -> str:
        text = re.sub(r"\?\S+|(?<=Bearer ).*|(?<=Basic )\S+", "", str(error))  # Signed URLs too.
        for secret in filter(None, self.secrets):
            text = text.replace(secret, "...")
        return text[:300]


def _signed_in() -> Any:
    import kaggle

    try:
        kaggle.api.authenticate()
    except SystemExit:
        return None
    return kaggle.api


def _submission(reply: Any) -> Submission:
    status, score = reply.status.name.lower(), reply.public_score or None
    return Submission(
        reply.ref, reply.description or "", status, score, reply.error_description or None
    )
