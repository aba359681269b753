"""An alert as a Block Kit message. Users' text goes only where Slack interprets nothing."""

import html
import json
import re
from collections.abc import Sequence
from datetime import UTC
from typing import Any
from urllib.parse import quote

from caseward.alerts.alert import Alert, Section

Block = dict[str, Any]

HEADER_LIMIT, TEXT_LIMIT = 150, 3000
# Not documented: Slack refuses blocks from about 13,000 characters in all.
BLOCKS_SIZE = 12_000
# With the blocks around them, these stay below Slack's 50.
MOST_DETAILS, MOST_SECTIONS = 15, 20
LONGEST_FACT, LONGEST_SUMMARY, LONGEST_LINK = 400, 400, 1000
ICONS = {"critical": "🔴", "warning": "🟠", "info": "🔵"}
WORD_JOINER = "\u2060"


def message(process: str, alert: Alert, mention: Sequence[str] = (), base_url: str | None = None) -> Block:
    """The longest texts are cut first, until the whole fits."""
    link, longest = _link(process, alert, base_url), TEXT_LIMIT
    while len(json.dumps(blocks := _blocks(process, alert, mention, link, longest))) > BLOCKS_SIZE:
        longest = longest * 4 // 5
    return summary(process, alert, mention) | {"blocks": blocks}


def summary(process: str, alert: Alert, mention: Sequence[str] = (), base_url: str | None = None) -> Block:
    """One line: what a notification shows, and what is sent if Slack refuses the blocks."""
    title = _escaped(_cut(_one_line(f"{process}: {alert.title}"), LONGEST_SUMMARY))
    # Here Slack finds mentions and addresses by itself, unless they are broken invisibly.
    title = title.replace("@", f"@{WORD_JOINER}").replace("://", f":{WORD_JOINER}//")
    parts = [title, *map(_mention, mention), _link(process, alert, base_url)]
    return {
        "text": " ".join(filter(None, parts)),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def workflow_variables(process: str, alert: Alert, base_url: str | None = None) -> dict[str, str]:
    """For Workflow Builder, which ignores blocks. `text` has all of the evidence."""
    title = _one_line(f"{process}: {alert.title}")
    lines = [f"{ICONS[alert.severity]} {title}", *alert.details]
    for section in alert.sections:
        lines += [section.heading, *(f"• {fact}" for fact in section.facts), section.link or ""]
    link = _url(process, alert, base_url)
    text = [_cut("\n".join(filter(None, lines)), BLOCKS_SIZE), _cut(alert.action or "", TEXT_LIMIT), link]
    texts = {"text": "\n".join(filter(None, text)), "title": _cut(title, LONGEST_SUMMARY)}
    inert = {name: re.sub("[<@]", rf"\g<0>{WORD_JOINER}", text) for name, text in texts.items()}
    return inert | {"severity": alert.severity, "link": link}


def _blocks(process: str, alert: Alert, mention: Sequence[str], link: str, longest: int) -> list[Block]:
    title = _one_line(f"{ICONS[alert.severity]} {process}: {alert.title}")
    header = _cut(title, HEADER_LIMIT)
    details = [text for text in ([] if header == title else [alert.title]) + alert.details if text.strip()]
    sections = [section for section in alert.sections if section.heading.strip()]
    footer = f"{alert.severity} · as of {alert.as_of.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    if left_out := len(details[MOST_DETAILS:]) + len(sections[MOST_SECTIONS:]):
        footer = f"{left_out:,} more not shown · {footer}"
    ending = " ".join(filter(None, [link, *map(_mention, mention)]))

    blocks = [{"type": "header", "text": _plain(header)}]
    blocks += [_paragraph(text, longest) for text in details[:MOST_DETAILS]]
    blocks += [_section(section, longest) for section in sections[:MOST_SECTIONS]]
    if alert.action and alert.action.strip():
        blocks += [{"type": "divider"}, _paragraph(alert.action, max(longest, LONGEST_FACT))]
    if ending:
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "verbatim": True, "text": ending}})
    return [*blocks, {"type": "context", "elements": [_plain(footer)]}]


def _paragraph(text: str, longest: int) -> Block:
    return {"type": "section", "text": _plain(_cut(text, longest))}


def _section(section: Section, longest: int) -> Block:
    """Rich text can be bold without being markup."""
    heading = _cut(_one_line(section.heading), min(longest, HEADER_LIMIT))
    texts: list[Block] = [{"type": "text", "text": heading, "style": {"bold": True}}]
    if section.link and len(section.link) <= min(4 * longest, LONGEST_LINK):
        texts[0] |= {"type": "link", "url": section.link}
    if facts := [f"• {_cut(_one_line(fact), LONGEST_FACT)}" for fact in section.facts if fact.strip()]:
        texts.append({"type": "text", "text": "\n" + _cut("\n".join(facts), longest - 1)})
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": texts}]}


def _url(process: str, alert: Alert, base_url: str | None) -> str:
    if not base_url or not base_url.startswith(("http://", "https://")):
        return ""
    page = f"/caseward/{process}" + (f"/incidents/{alert.incident_id}" if alert.incident_id else "")
    return quote(base_url.rstrip("/") + (alert.path or page), safe="/:%?=&#[]", errors="replace")


def _link(process: str, alert: Alert, base_url: str | None) -> str:
    url = _escaped(_url(process, alert, base_url))
    return f"<{url}|Open in Airflow>" if 0 < len(url) <= LONGEST_LINK else ""


def _mention(name: str) -> str:
    if name in ("here", "channel"):
        return f"<!{name}>"
    return f"<!subteam^{name}>" if name.startswith("S") else f"<@{name}>"


def _plain(text: str) -> Block:
    return {"type": "plain_text", "emoji": False, "text": text}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cut(text: str, limit: int) -> str:
    """Slack does not say what it counts as a character, so an emoji counts as two, as in UTF-16."""
    units = text.strip()[: limit + 1].encode("utf-16-le", "replace")
    if len(units) <= 2 * limit:
        return units.decode("utf-16-le")
    return units[: 2 * max(limit - 1, 0)].decode("utf-16-le", "ignore") + "…"
