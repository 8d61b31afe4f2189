"""What `--help` shows."""

import re
import shlex

import click
import pytest

from facesieve.app.cli import main

PATHS = [[name] for name in main.commands] + [["study", name] for name in main.commands["study"].commands]


@pytest.mark.parametrize("path", PATHS, ids=" ".join)
def test_each_command_has_two_examples_that_parse(command, path):
    examples = re.findall(r"^ +facesieve (.*)", command(*path, "--help").stdout.partition("Examples:")[2], re.MULTILINE)
    assert len(examples) == 2
    for words in map(shlex.split, examples):
        assert words[: len(path)] == path
        found = main
        while isinstance(found, click.Group):
            found = found.commands[words.pop(0)]
        found.make_context("example", words)


@pytest.mark.parametrize("path", [[], ["study"]])
def test_no_summary_is_cut_off(command, path):
    summaries = command(*path, "--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0].splitlines()
    assert summaries
    assert all(line.endswith(".") and not line.endswith("...") for line in summaries)
