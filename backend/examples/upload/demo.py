"""Files are uploaded through the page, and a real worker checks them."""

from collections.abc import Callable
from functools import partial

from backend.dev.client import Seen
from backend.dev.demos.story import Demo, Stage, Story
from backend.dev.stand_ins import StandIn
from backend.examples.upload import operations, samples
from backend.examples.visitor import Page, Visitor

CONFIRM_SECONDS = 5


class Checks(StandIn):
    """No service is needed, but the worker must be told where the checks are."""

    def variables(self) -> dict[str, str]:
        return {"USHER_OPERATIONS": operations.__name__}


def _send(visitor: Visitor, name: str, content: bytes) -> Page:
    return visitor.submit("/examples/upload/", file=(name, content))


def upload(name: str, make: Callable[[], bytes], answer: str, stage: Stage[Checks]) -> int:
    visitor, content = Visitor(stage.api), make()
    stage.say(f"{name} is uploaded: {len(content):,} bytes.")
    url = _send(visitor, name, content).url

    def checked() -> Page | None:
        return None if "<progress" in (page := visitor.open(url)).html else page

    page = stage.wait_for("the checks", checked)
    found = [page.first(f"{label}</dt><dd>(.*?)</dd>") for label in ("Name", "Version")]
    stage.say(f"The page says '{page.title}': {page.error or ' '.join(found)}")
    if answer:
        visitor.submit(url, answer=answer)
    return visitor.latest("upload")


def _ends(outcome: str, problem: str | None = None) -> Callable[[Seen], bool]:
    return lambda seen: (
        seen.ticket["outcome"] == outcome
        and (seen.history[-1]["arguments"] or {}).get("problem") == problem
    )


def _bomb() -> bytes:
    return samples.archive({"zeros": bytes(101 * 2**20)})


def _samples(stage: Stage[Checks]) -> None:
    _send(Visitor(stage.api), "greeter.zip", samples.package())
    _send(Visitor(stage.api), "notes.txt", b"Not an archive.")


DEMO = Demo(
    introduction=(
        "Packages are uploaded, checked in three stages, and registered once confirmed.\n"
        f"Here an upload waits {CONFIRM_SECONDS} seconds to be confirmed, and not 30 minutes."
    ),
    variables={"UPLOAD_CONFIRM_SECONDS": str(CONFIRM_SECONDS), "INTERVAL_TIME_BD_REQ": "3600"},
    stories=(
        Story(
            "A good package is confirmed",
            partial(upload, "greeter.zip", samples.package, "confirmed"),
            "it is registered",
            _ends("registered"),
        ),
        Story(
            "A file is not an archive",
            partial(upload, "notes.txt", lambda: b"Some notes.", ""),
            "it is rejected",
            _ends("rejected", "not_an_archive"),
        ),
        Story(
            "A small archive would unpack to 101 MiB",
            partial(upload, "bomb.zip", _bomb, ""),
            "it is rejected, and never unpacked",
            _ends("rejected", "unpacks_too_large"),
        ),
        Story(
            "Nobody confirms the next version",
            partial(upload, "greeter-2.zip", partial(samples.package, version="2.0.0"), ""),
            "it is discarded",
            _ends("expired"),
        ),
    ),
    stand_in=Checks,
    samples=_samples,
)
