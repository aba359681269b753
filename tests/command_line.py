"""The `caseward` command, run in this process."""

import json
import sys

import pytest

from caseward.apps.cli import main


class CommandLine:
    def __init__(self, process, monkeypatch, capsys):
        self.process, self._monkeypatch, self._capsys = process, monkeypatch, capsys

    def __call__(self, command, *arguments, status=None):
        """Runs a command on the process. Returns its JSON, or with `status` what it printed."""
        words = [*command.split(), self.process, *arguments]
        if status is None:
            return json.loads(self.type(*words, "--json").out)
        printed = self.type(*words, status=status)
        return printed.out + printed.err

    def type(self, *words, status=0):
        self._monkeypatch.setattr(sys, "argv", ["caseward", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = self._capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed
