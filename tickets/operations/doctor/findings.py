from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warning", "FAILED", "not checked"]
    text: str
    fix: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, fix: str) -> Finding:
    return Finding("warning", text, fix)


def failed(text: str, fix: str) -> Finding:
    return Finding("FAILED", text, fix)


def unchecked(text: str) -> Finding:
    return Finding("not checked", text)


def cause(error: BaseException) -> str:
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__
