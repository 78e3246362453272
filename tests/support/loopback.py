"""A real HTTP server on loopback that speaks Messages, Converse, Responses and Completions, streamed or not.

    with Loopback(lambda asked: "```lean\\nby simp\\n```") as server:
        refold("run", "tasks.jsonl", "--model", "bedrock/any", env=server.env)

It is given a function from `Asked` to an answer, or answers to give in turn, of which the last repeats.
An answer is a string, `Say`, `Fail`, `Raw` or `DROP`.
"""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from streams import STREAMS, overloaded

ROUTES = ("anthropic", "bedrock", "mantle", "openai")
DROP = object()  # read the request, then close the connection


@dataclass
class Asked:
    route: str
    path: str
    headers: dict
    body: dict
    model: str
    system: str
    prompt: str
    number: int = 0  # from 0, in order of arrival

    @property
    def streams(self):
        return self.path.endswith("-stream") or bool(self.body.get("stream"))


@dataclass
class Say:
    text: str | list[str] = ""  # a list is sent as several blocks
    stop: str = "end"  # or "length", "refused", or a provider's own word
    reasoning: str = ""
    usage: tuple[int, int] | None = (100, 20)
    cached: int = 0  # of the input tokens
    after: float = 0.0  # seconds
    # How a stream breaks off halfway: "dropped", "closed" or "error". "late": before its last event.
    cut: str = ""  # "never": it is whole, and the response stays open


@dataclass
class Fail:
    status: int
    message: str = "Something went wrong."
    retry_after: str | float | None = None
    code: str | None = None


@dataclass
class Raw:
    body: str | bytes | dict
    status: int = 200
    headers: dict = field(default_factory=dict)
    missing: int = 0  # bytes that are promised and never sent
    stays_open: bool = False


HTML = Raw("<html><body><h1>Sign in to the network</h1></body></html>", headers={"Content-Type": "text/html"})


def endpoints(url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url,
        "REFOLD_MANTLE_BASE_URL": url,
        "OPENAI_BASE_URL": f"{url}/v1",
    }


@contextmanager
def closed_port():
    """A port that refuses connections. It is held, so that no other test's server can be given it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Loopback(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers = answers
        self.asked = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.connections = set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = endpoints(self.url)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def patch(self, monkeypatch):
        """Point this process's clients at the server."""
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def answer(self, asked):
        answer = self.answers[min(asked.number, len(self.answers) - 1)]
        answer = answer(asked) if callable(answer) else answer
        answer = Say(answer) if isinstance(answer, str) else answer
        if isinstance(answer, Say):
            self.closing.wait(answer.after)
            blocks = [answer.text] if isinstance(answer.text, str) else answer.text
            write = _raw_completion if "prompt" in asked.body else _REPLIES[asked.route]
            reply = write(answer, [block for block in blocks if block])
            return _stream(asked.route, reply, answer.cut) if asked.streams else Raw(reply)
        return _failure(asked.route, answer) if isinstance(answer, Fail) else answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = _read(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        with server.lock:
            asked.number = len(server.asked)
            server.asked.append(asked)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        answer = server.answer(asked)
        with server.lock:
            server.in_flight -= 1
        self.close_connection = answer is DROP or bool(answer.missing and not answer.stays_open)
        if answer is not DROP:
            self.send(answer)

    def send(self, raw):
        body = json.dumps(raw.body) if isinstance(raw.body, dict) else raw.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(raw.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body) + raw.missing}
        for name, value in (usual | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _read(path, headers, body):
    if "/converse" in path:
        system, prompt = _text(body.get("system", [])), _text(body["messages"][-1]["content"])
        return Asked("bedrock", path, headers, body, unquote(path.split("/")[-2]), system, prompt)
    if path.endswith("/responses"):
        prompt = body["input"] if isinstance(body["input"], str) else _text(body["input"][0]["content"])
        return Asked("mantle", path, headers, body, body["model"], body.get("instructions", ""), prompt)
    said = {"system": body.get("system", ""), "user": body.get("prompt")}
    said |= {message["role"]: _text(message["content"]) for message in body.get("messages", [])}
    route = "anthropic" if path.endswith("/v1/messages") else "openai"
    return Asked(route, path, headers, body, body["model"], said["system"], said["user"])


def _stream(route, reply, cut):
    events = list(STREAMS[route](reply))
    if cut and cut != "never":
        events = events[: -1 if cut == "late" else len(events) // 2] + [overloaded(route)] * (cut == "error")
    kind = "application/vnd.amazon.eventstream" if route == "bedrock" else "text/event-stream"
    return Raw(
        b"".join(events),
        headers={"Content-Type": kind},
        missing=50 * (cut in ("dropped", "late", "never")),
        stays_open=cut == "never",
    )


def _message(say, blocks):
    thought = {"type": "thinking", "thinking": say.reasoning, "signature": "c2ln"}
    return {
        "type": "message",
        "role": "assistant",
        "content": ([thought] if say.reasoning else []) + [{"type": "text", "text": text} for text in blocks],
        "stop_reason": {"end": "end_turn", "length": "max_tokens", "refused": "refusal"}.get(
            say.stop, say.stop
        ),
        "usage": say.usage
        and {
            "input_tokens": say.usage[0] - say.cached,
            "cache_read_input_tokens": say.cached,
            "output_tokens": say.usage[1],
        },
    }


def _raw_completion(say, blocks):
    reply = _completion(say, blocks)
    return reply | {
        "choices": [{"text": "".join(blocks), "finish_reason": reply["choices"][0]["finish_reason"]}]
    }


def _converse(say, blocks):
    thought = {"reasoningContent": {"reasoningText": {"text": say.reasoning, "signature": "c2ln"}}}
    content = ([thought] if say.reasoning else []) + [{"text": block} for block in blocks]
    reply = {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": {"end": "end_turn", "length": "max_tokens", "refused": "content_filtered"}.get(
            say.stop, say.stop
        ),
        "metrics": {"latencyMs": 1},
    }
    if say.usage:
        reply["usage"] = {
            "inputTokens": say.usage[0] - say.cached,
            "cacheReadInputTokens": say.cached,
            "outputTokens": say.usage[1],
            "totalTokens": sum(say.usage),
        }
    return reply


def _response(say, blocks):
    thought = {
        "type": "reasoning",
        "id": "rs_1",
        "summary": [{"type": "summary_text", "text": say.reasoning}],
    }
    content = [{"type": "output_text", "text": block, "annotations": []} for block in blocks]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    reason = {"end": None, "length": "max_output_tokens", "refused": "content_filter"}.get(say.stop, say.stop)
    return {
        "id": "resp_1",
        "object": "response",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": ([thought] if say.reasoning else []) + ([message] if content else []),
        "usage": say.usage and _usage(say, "input", "output"),
    }


def _completion(say, blocks):
    message = {"role": "assistant", "content": "".join(blocks) or None, "refusal": None}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    finish = {"end": "stop", "length": "length", "refused": "content_filter"}.get(say.stop, say.stop)
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": say.usage and _usage(say, "prompt", "completion"),
    }


def _usage(say, read, written):
    return {
        f"{read}_tokens": say.usage[0],
        f"{read}_tokens_details": {"cached_tokens": say.cached},
        f"{written}_tokens": say.usage[1],
        "total_tokens": sum(say.usage),
    }


def _failure(route, fail):
    headers = {} if fail.retry_after is None else {"Retry-After": fail.retry_after}
    if route == "bedrock":
        kind = fail.code or _AWS_ERRORS.get(fail.status, "InternalServerException")
        return Raw({"message": fail.message}, fail.status, headers | {"x-amzn-ErrorType": kind})
    return Raw({"error": {"message": fail.message, "type": "error", "code": fail.code}}, fail.status, headers)


_REPLIES = {"anthropic": _message, "bedrock": _converse, "mantle": _response, "openai": _completion}
_AWS_ERRORS = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
