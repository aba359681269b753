"""Who the server runs as. PostgreSQL refuses root, yet must reach folders that only root may enter."""

import os
import pwd
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from caseward.errors import UserError

# In a range that Debian and systemd give to no account.
UNASSIGNED_ID = 65521


@dataclass(frozen=True)
class Account:
    launcher: tuple[str, ...]
    """What goes before a command to run it as this account."""
    uid: int
    """Who must own the data."""

    def take_over(self, folder: Path) -> None:
        if folder.stat().st_uid != self.uid:
            # The folder goes last, so that an interrupted change is taken up again.
            for path in [*folder.rglob("*"), folder]:
                os.chown(path, self.uid, -1, follow_symlinks=False)


def account_for(program: Path, folder: Path) -> Account:
    """An account that may run the program and write in the folder."""
    if os.geteuid() != 0:
        return Account((), os.geteuid())
    # initdb insists on an account with a name. It opens no socket, and the folder keeps others out.
    nobody = pwd.getpwnam("nobody").pw_uid
    uid = nobody if program.name == "initdb" else UNASSIGNED_ID
    for account in (_in_user_namespace(nobody), _with_one_capability(uid)):
        probe = [*account.launcher, "/bin/sh", "-c", 'test -x "$0" -a -w "$1"', str(program), str(folder)]
        if shutil.which(account.launcher[0]) and subprocess.run(probe, capture_output=True).returncode == 0:
            return account
    raise UserError(
        "PostgreSQL does not run as root, and neither unshare nor setpriv (from util-linux) can start it as "
        "another user here. Run Caseward as an ordinary user, or set CASEWARD_DATABASE_URL."
    )


def _in_user_namespace(uid: int) -> Account:
    """Root without its capabilities, which sees itself as `uid`. To everyone else it is still root."""
    return Account(("unshare", "--user", f"--map-user={uid}", f"--map-group={uid}"), 0)


def _with_one_capability(uid: int) -> Account:
    """Containers forbid user namespaces, but let root hand on its right to enter any folder."""
    identity = (f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--no-new-privs")
    capability = ("--inh-caps=+dac_override", "--ambient-caps=+dac_override")
    # Without this bit, access(2) ignores the capability.
    return Account(("setpriv", *identity, *capability, "--securebits=+no_setuid_fixup"), uid)
