from portchecks.accounts.models.audit import ActorKind, AuditEntry
from portchecks.accounts.models.people import User
from portchecks.accounts.models.teams import Membership, Role, Team

__all__ = ["ActorKind", "AuditEntry", "Membership", "Role", "Team", "User"]
