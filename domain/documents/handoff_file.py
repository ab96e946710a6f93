"""The handoff file: front matter, the facts that a2d2 knows, and a summary between two markers."""

import re

from a2d2.domain.documents.task_document import VERSION, Moment, Name, Record, take_version
from a2d2.domain.text.yaml_io import Invalid, fill, parse_yaml, render_yaml

START = "<!-- a2d2:summary:start -->"
END = "<!-- a2d2:summary:end -->"
PLACEHOLDER = "_Not written yet._"

_RULE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_OWN_KEY = re.compile(r"^(version|source|task):", re.MULTILINE)


class FrontMatter(Record):
    source: Name
    """The conversation that hands off."""
    task: Name
    created_at: Moment
    focus: str | None = None
    skill_source: str | None = None


class HandoffFile(FrontMatter):
    facts: str
    summary: str | None
    """None until it is written."""

    def check(self, source: str) -> None:
        """Raises unless the file can be handed to a successor of that conversation."""
        if self.source != source:
            raise Invalid(f"should be {source}, but is {self.source}. Correct it.", ("source",))
        if self.summary is None:
            raise Invalid("the summary is not written. Write it between the two markers.")


def render_handoff(handoff: HandoffFile) -> str:
    front = handoff.model_dump(by_alias=True, exclude_none=True, include=set(FrontMatter.model_fields))
    head = f"---\n{render_yaml({'version': VERSION} | front)}---\n\n{handoff.facts.strip()}"
    return f"{_escape_markers(head)}\n\n{START}\n{_escape_markers(handoff.summary or '') or PLACEHOLDER}\n{END}\n"


def parse_handoff(text: str) -> HandoffFile:
    parts = _RULE.split(text, maxsplit=2)
    if not text.strip():
        raise Invalid("it is empty. Write the handoff in it.")
    if len(parts) < 3 or parts[0].strip():
        raise Invalid("it should open with front matter between two `---` lines. Put that back.")
    data = parse_yaml(parts[0] + parts[1])  # with the blank lines before it, so that line numbers are the file's
    take_version(data, readable=(VERSION,))
    front = fill(FrontMatter, data)
    facts, _, rest = parts[2].partition(START)
    summary, closed, below = rest.rpartition(END)
    if not closed:
        raise Invalid(f"the summary is missing. Put it between the lines {START} and {END}.")
    summary = summary.strip()
    return HandoffFile(
        **dict(front),
        facts=f"{facts.strip()}\n\n{below.strip()}".strip(),  # a note that a person adds at the end is not lost
        summary=None if summary in ("", PLACEHOLDER) else summary,
    )


def rewritten_text(text: str) -> str | None:
    """Returns what a person wrote in place of a handoff file. None if the file still has its form, or has no text."""
    parts = _RULE.split(text, maxsplit=2)
    has_front_matter = len(parts) == 3 and not parts[0].strip() and _OWN_KEY.search(parts[1])
    body = parts[2] if has_front_matter else text
    if (has_front_matter and START in body and END in body) or PLACEHOLDER in body:
        return None
    return body.replace(START, "").replace(END, "").strip() or None


def _escape_markers(text: str) -> str:
    """Alters any quoted marker, so that it cannot start or end the summary."""
    return text.strip().replace("<!-- a2d2:summary:", "<!-- quoted a2d2:summary:")
