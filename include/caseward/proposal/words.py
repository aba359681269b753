"""The words in a column's name."""

import re

STATUS = "status state stage stagename phase statut état estado situação stato zustand"
SPANS = "spent duration elapsed dauer durée duración duração durata"
PLANS = (
    "due deadline planned plan target expected estimated scheduled promised sla "
    "fällig fälligkeitsdatum frist limite límite prazo scadenza"
)
PEOPLE = "resource user by agent owner assignee assigned group role org employee caller"


def words_of(name: str) -> list[str]:
    """`case:SUMFees`, `closed_at` and `Ticket ID` are split alike, into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def mentions(name: str, words: str) -> bool:
    # Capitals may also run into the next word, as in `IDof`.
    return not set(words.split()).isdisjoint(
        words_of(name) + words_of(" ".join(re.findall("[A-Z]{2,}", name)))
    )
