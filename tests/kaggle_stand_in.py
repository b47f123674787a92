"""A loopback server that answers as Kaggle does. The client reaches it as its HTTP proxy."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "not-a-real-key-0123456789"


class StandIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.competition = {"userHasEntered": True, "evaluationMetric": "Roc Auc Score"}
        self.outcome = {"status": "COMPLETE", "publicScore": "0.91234"}
        self.allowed, self.fault, self.archive = 5, None, b""
        self.submissions, self.uploads, self.closing = [], [], threading.Event()
        self.refusals = {}
        """By method: the status and the body with which it is answered."""
        others = {
            n: v for n, v in os.environ.items() if "proxy" not in n.lower() and "KAGGLE" not in n
        }
        self.environment = others | {
            "HOME": str(home),
            "XDG_CONFIG_HOME": str(home),
            "KAGGLE_API_ENVIRONMENT": "LOCALHOST",
            "KAGGLE_USERNAME": "tester",
            "KAGGLE_KEY": KEY,
            **dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{self.server_port}"),
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, method, request):
        if self.fault == f"hang in {method}":
            self.closing.wait(60)
        if method == "CreateSubmission":
            ref = 1000 + len(self.submissions)
            if self.fault != "lost":
                self.submissions.insert(
                    0, {"ref": ref, "description": request["submissionDescription"]}
                )
            if self.fault == "hang after creating":
                self.closing.wait(60)
            return {"message": "ok"} | (
                {} if self.fault in ("no reference", "lost") else {"ref": ref}
            )
        if method == "ListSubmissions":
            at = int(request.get("pageToken") or 0)
            page = [submission | self.outcome for submission in self.submissions[at : at + 2]]
            return {
                "submissions": page,
                "nextPageToken": str(at + 2) if self.submissions[at + 2 :] else "",
            }
        return {
            "IntrospectToken": {"active": False},
            "GetCompetition": self.competition,
            "GetSubmissionLimits": {"numToday": 5 - self.allowed, "numAllowedNow": self.allowed},
            "StartSubmissionUpload": {"token": "blob", "createUrl": "http://localhost/upload"},
            "GetSubmission": {"ref": request.get("ref")} | self.outcome,
        }[method]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        method, request = self.path.rpartition("/")[2], json.loads(self.body() or "{}")
        if self.server.fault == "echo the key":
            self.reply(401, json.dumps({"code": 401, "message": f"bad key {KEY}"}).encode())
        elif method in self.server.refusals:
            status, body = self.server.refusals[method]
            self.reply(status, json.dumps(body).encode())
        elif method == "DownloadDataFiles":
            self.reply(302, Location="http://localhost/files/archive.zip")
        else:
            self.reply(200, json.dumps(self.server.answer(method, request)).encode())

    def do_PUT(self):
        self.server.uploads.append(self.body())
        self.reply(400 if self.server.fault == "failed upload" else 200)

    def do_GET(self):
        headers = {
            "Content-Type": "application/zip",
            "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT",
        }
        self.reply(200, self.server.archive, **headers)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status, content=b"{}", **headers):
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
