"""A local HTTP server that answers as a webhook or chat.postMessage does, and refuses what Slack would."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BOT_TOKEN = "xoxb-secret-token"
ERRORS = {400: "invalid_payload", 403: "action_prohibited", 404: "no_service", 410: "channel_is_archived"}


def objection(message):
    """Slack's error for a message, or None. Lengths are in UTF-16 units, which is the stricter count."""
    blocks = message.get("blocks", [])
    if not blocks and not message.get("text"):
        return "no_text"
    if len(json.dumps(blocks)) > 13_000:
        return "msg_blocks_too_long"
    return None if len(blocks) <= 50 and all(map(_is_valid, blocks)) else "invalid_blocks"


def _is_valid(block):
    match block:
        case {"type": "header", "text": {"type": "plain_text"} as text}:
            return _fits(text, 150)
        case {"type": "section", "text": text}:
            return _fits(text, 3000)
        case {"type": "context", "elements": texts}:
            return 1 <= len(texts) <= 10 and all(_fits(text, 3000) for text in texts)
        case {"type": "rich_text" | "rich_text_section", "elements": [_, *_] as elements}:
            return all(map(_is_valid, elements))
        case {"type": "text", "text": text} | {"type": "link", "url": str(), "text": text}:
            return text != ""
    return block == {"type": "divider"}


def _fits(text, limit):
    allowed = {"plain_text": "emoji", "mrkdwn": "verbatim"}[text["type"]]
    length = len(text["text"].encode("utf-16-le")) // 2
    return text.keys() <= {"type", "text", allowed} and bool(text["text"].strip()) and length <= limit


def texts(node, kind=None):
    """Every text in the blocks, in order, or those of one type."""
    if isinstance(node, list):
        return [text for each in node for text in texts(each, kind)]
    if isinstance(node.get("text"), str):
        return [node["text"]] if kind in (None, node["type"]) else []
    return texts(node.get("elements") or node.get("text") or [], kind)


class SlackStandIn:
    def __init__(self):
        self.messages = []
        self.refusals = []
        """A status, or a status and a body, for each request, before messages are taken again."""
        self.retry_after = "0"
        self.received = []
        """The path, the headers and the body of each request."""
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                content = self.rfile.read(int(self.headers["Content-Length"]))
                stand_in.received.append((self.path, self.headers, content))
                status, body = stand_in._answer(json.loads(content), self.path, self.headers)
                self.send_response(status)
                if stand_in.retry_after is not None:
                    self.send_header("Retry-After", stand_in.retry_after)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.address}/services/T0/B0/secret-token"
        self.bot = json.dumps({"password": BOT_TOKEN, "extra": {"base_url": f"{self.address}/api/"}})
        """An Airflow connection."""

    @property
    def requests(self):
        return len(self.received)

    def _answer(self, message, path, headers):
        if self.refusals:
            refusal = self.refusals.pop(0)
            return refusal if isinstance(refusal, tuple) else (refusal, ERRORS.get(refusal, "rollup_error"))
        if path == "/api/chat.postMessage":
            return 200, json.dumps(self._answer_bot(message, headers))
        if path.startswith("/services/") and (error := objection(message)):
            return 400, error
        self.messages.append(message)
        return 200, '{"ok":true}' if path.startswith("/triggers/") else "ok"

    def _answer_bot(self, message, headers):
        if headers["Authorization"] != f"Bearer {BOT_TOKEN}":
            return {"ok": False, "error": "invalid_auth"}
        if error := "not_in_channel" if message["channel"] == "#private" else objection(message):
            return {"ok": False, "error": error}
        self.messages.append(message)
        return {"ok": True, "channel": message["channel"].replace("#", "C"), "ts": f"{len(self.messages)}.01"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [message["text"] for message in self.messages]
