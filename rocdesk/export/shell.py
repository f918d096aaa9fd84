"""Quotes command-line arguments for the shell that will parse them."""

import os
import re
import shlex
from collections.abc import Sequence
from enum import Enum


class Shell(Enum):
    POSIX = "sh, bash or zsh"
    POWERSHELL = "PowerShell"
    CMD = "Command Prompt"
    BATCH = "a batch file"


PLATFORM_SHELLS = (Shell.POWERSHELL, Shell.CMD, Shell.BATCH) if os.name == "nt" else (Shell.POSIX,)

_WINDOWS_BARE_WORD = re.compile(r"--[a-z][a-z-]*|[\w.\\/][\w.:\\/=-]*")
# PowerShell treats typographic quotes as quotes.
_POWERSHELL_SINGLE_QUOTE = re.compile("['‘’‚‛]")
_POWERSHELL_DOUBLE_QUOTE_METACHARACTER = re.compile('[$`"“”„]')
# Before version 7.3, PowerShell passes these to a program without the escapes that they need.
_POWERSHELL_LEGACY_UNSAFE_WORD = re.compile(r'"|\A\Z|\s.*\\\Z', re.DOTALL)


def quote_arguments(arguments: Sequence[str], shell: Shell) -> str:
    """Return the text that `shell` passes to a program as `arguments`."""
    if shell is Shell.POSIX:
        return shlex.join(arguments)
    return " ".join(_quote_windows_word(word, shell) for word in arguments)


def quote_command(words: Sequence[str], shell: Shell) -> str:
    """Return a complete command for `shell`. `words` starts with the program's name."""
    command = quote_arguments(words, shell)
    if shell is Shell.BATCH and not command.isascii():
        # cmd decodes a batch file with the console's code page, and editors save UTF-8.
        return f"chcp 65001 >nul\n{command}"
    return command


def describe_shell(shell: Shell, arguments: Sequence[str]) -> str:
    """Return the name of `shell`, with its minimum version if `arguments` require one."""
    if shell is Shell.POWERSHELL and any(map(_POWERSHELL_LEGACY_UNSAFE_WORD.search, arguments)):
        return "PowerShell 7.3 or later"
    return shell.value


def _quote_windows_word(word: str, shell: Shell) -> str:
    if _WINDOWS_BARE_WORD.fullmatch(word):
        return word
    if shell is not Shell.POWERSHELL:
        return _quote_cmd_word(word, is_batch=shell is Shell.BATCH)
    if _POWERSHELL_DOUBLE_QUOTE_METACHARACTER.search(word):
        return "'" + _POWERSHELL_SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
    # Double quotes make the usual case valid in cmd too.
    return f'"{word}"'


def _quote_cmd_word(word: str, *, is_batch: bool) -> str:
    # cmd ends a command at a line break, even inside quotes. Names and labels match with a space instead.
    word = re.sub(r"[\r\n]+", " ", word)
    # The C runtime needs each quote escaped, and the backslashes before a quote doubled.
    escaped_word = re.sub(r'(\\*)"', r'\1\1\\"', word)
    quoted_word = '"' + re.sub(r"\\+\Z", r"\g<0>\g<0>", escaped_word) + '"'
    # At the prompt, % has no escape: a caret after it makes the variable's name undefined, so it is not expanded.
    # Carets are removed only outside quotes, and cmd ignores the backslash of \", so all quotes are escaped too.
    if '"' in word or (not is_batch and re.search(r"%[\w=]", word)):
        quoted_word = re.sub(r'["^&|<>()]|(?<=%)[\w=]', r"^\g<0>", quoted_word)
    return quoted_word.replace("%", "%%") if is_batch else quoted_word
