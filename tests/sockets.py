"""Which sockets some processes have."""

import psutil


def listening():
    return {tuple(each.laddr) for each in psutil.net_connections() if each.status == "LISTEN"}


def sockets_of(processes, listening_before):
    """Airflow's tasks hide their sockets from all but root, so a new listener of no known owner counts."""
    pids = {process.pid for process in processes}
    return [
        each
        for each in psutil.net_connections()
        if each.pid in pids
        or (each.pid is None and each.status == "LISTEN" and tuple(each.laddr) not in listening_before)
    ]
