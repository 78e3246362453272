"""A whole reply of each wire format, as the events in which its provider would stream it."""

import json
import struct
from zlib import crc32


def pieces(text):
    return [text[start : start + 7] for start in range(0, len(text or ""), 7)]


def sse(data):
    name = f"event: {data['type']}\n" if isinstance(data, dict) and "type" in data else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def aws_frame(name, data, kind="event"):
    headers = b"".join(
        struct.pack(f"!B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in {":message-type": kind, f":{kind}-type": name}.items()
    )
    payload = json.dumps(data).encode()
    prelude = struct.pack("!II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack("!I", crc32(prelude)) + headers + payload
    return frame + struct.pack("!I", crc32(frame))


def converse(reply):
    yield aws_frame("messageStart", {"role": "assistant"})
    for index, block in enumerate(reply["output"]["message"]["content"]):
        for piece in pieces(block.get("text") or block["reasoningContent"]["reasoningText"]["text"]):
            delta = {"text": piece} if "text" in block else {"reasoningContent": {"text": piece}}
            yield aws_frame("contentBlockDelta", {"contentBlockIndex": index, "delta": delta})
        yield aws_frame("contentBlockStop", {"contentBlockIndex": index})
    yield aws_frame("messageStop", {"stopReason": reply["stopReason"]})
    yield aws_frame("metadata", {key: reply[key] for key in ("usage", "metrics") if key in reply})


def response(reply):
    yield sse({"type": "response.created", "response": reply | {"status": "in_progress", "output": []}})
    for part in (part for item in reply["output"] for part in item.get("content", [])):
        yield from (sse({"type": "response.output_text.delta", "delta": p}) for p in pieces(part["text"]))
    yield sse({"type": f"response.{reply['status']}", "response": reply})


def completion(reply):
    (choice,) = reply["choices"]
    yield b": keep-alive\n\n"
    yield from (sse({"choices": [{"text": piece}]}) for piece in pieces(choice.get("text")))
    for key in ("reasoning_content", "content"):
        for piece in pieces(choice.get("message", {}).get(key)):
            yield sse({"choices": [{"delta": {"content": None, key: piece}, "finish_reason": None}]})
    yield sse({"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]})
    yield sse({"choices": [], "usage": reply["usage"]}) + sse("[DONE]")


def message(reply):
    usage = reply["usage"] or {}
    begun = reply | {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    yield sse({"type": "message_start", "message": begun})
    yield sse({"type": "ping"})
    for index, block in enumerate(reply["content"]):
        kind = block["type"]
        yield sse({"type": "content_block_start", "index": index, "content_block": block | {kind: ""}})
        for piece in pieces(block[kind]):
            delta = {"type": f"{kind}_delta", kind: piece}
            yield sse({"type": "content_block_delta", "index": index, "delta": delta})
        yield sse({"type": "content_block_stop", "index": index})
    written = {"output_tokens": usage.get("output_tokens"), "input_tokens": None}
    yield sse({"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": written})
    yield sse({"type": "message_stop"})


def overloaded(route):
    """The error with which each provider breaks a stream off."""
    if route == "bedrock":
        return aws_frame("throttlingException", {"message": "Overloaded"}, "exception")
    if route == "mantle":
        return sse({"type": "error", "code": "rate_limit_exceeded", "message": "Overloaded"})
    if route == "anthropic":
        return sse({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    return sse({"error": {"code": 429, "message": "Overloaded"}})


STREAMS = {"anthropic": message, "bedrock": converse, "mantle": response, "openai": completion}
