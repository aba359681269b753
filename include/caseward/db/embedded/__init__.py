"""The private PostgreSQL that Caseward uses when it is given no database."""

from caseward.db.embedded.cluster import Cluster

__all__ = ["Cluster"]
