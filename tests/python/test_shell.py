"""The command on a terminal, driven through a pseudo-terminal."""

import os
import re
import subprocess
import unicodedata

import pexpect
import pytest

PROMPT = "silt> "
WIDTH = 60
ENDLESS = "SELECT max(id) AS last FROM range(1000000000000000)"


@pytest.fixture
def terminal(silt_command, tmp_path):
    """Starts the command; without arguments, waits for the shell's prompt."""
    started = []

    def start(*arguments, **variables):
        settings = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "HOME": str(tmp_path), "NO_COLOR": "1"}
        child = pexpect.spawn(
            str(silt_command),
            list(arguments),
            cwd=tmp_path,
            env=os.environ | settings | variables,
            dimensions=(24, WIDTH),
            encoding="utf-8",
            timeout=60,
        )
        started.append(child)
        if not arguments:
            child.expect_exact(PROMPT)
        return child

    yield start
    for child in started:
        child.close(force=True)


def answer(shell, keys):
    """What the shell prints for a statement, up to its time or its error, and the next prompt."""
    shell.send(keys + "\r")
    shell.expect(r"\d\.\d{3} s\r\n|silt: .*\r\n")
    text = shell.before + shell.after
    if PROMPT not in shell.after:
        shell.expect_exact(PROMPT)
        text += shell.before
    return text


def cells(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def test_statements_span_lines_are_edited_and_outlive_errors(terminal):
    shell = terminal()
    shell.send("SELECT 'a;b' AS text,\r")
    shell.expect_exact("  ... ")
    assert "| a;b  |      42 |" in answer(shell, "6 * 7;")
    assert "PARSE_SYNTAX_ERROR" in answer(shell, "SELEC 1;")
    assert " 125 |" in answer(shell, "ELECT 120 + 4\x7f5;\x01S")
    shell.sendeof()
    shell.expect(pexpect.EOF)
    assert shell.wait() == 0


def test_history_is_private_and_lasts_between_shells(terminal, tmp_path):
    shell = terminal()
    answer(shell, "SELECT 100 + 23;")
    shell.send("quit\r")
    shell.expect(pexpect.EOF)
    assert (tmp_path / ".silt_history").stat().st_mode & 0o077 == 0
    assert " 123 |" in answer(terminal(), "\x1b[A")


def test_tab_completes_keywords_tables_and_columns(terminal, run_silt):
    run_silt("sql", "CREATE TABLE visits AS SELECT 77 AS country_code, 1 AS country_rank")
    shell = terminal()
    assert " 77 |" in answer(shell, "sel\t * fro\t vis\t wher\t cou\tc\t = 70 + 7;")
    shell.send("SELECT * FROM visits WHERE country_\t")
    shell.expect(r"country_code +country_rank")


def test_ctrl_c_drops_a_line_or_cancels_a_statement(terminal):
    shell = terminal()
    shell.send("SELECT 'unfinished\r")
    shell.expect_exact("  ... ")
    shell.send("more")
    shell.expect_exact("more")
    shell.sendintr()
    shell.expect_exact(PROMPT)
    shell.send(f"CREATE TABLE never AS {ENDLESS};\r")
    shell.expect(r"rows/s")
    shell.sendintr()
    shell.expect_exact("cancelled")
    shell.expect_exact(PROMPT)
    assert "never" not in answer(shell, "SHOW TABLES;")


def test_tables_fit_the_terminal_and_align_wide_letters(terminal):
    many = ", ".join(f"{n} AS column_{n}" for n in range(9))
    child = terminal(
        "sql",
        f"SELECT * FROM VALUES ('漢字 한글', repeat('長', 99)), ('\\u001b[2J', 'x'); SELECT {many}",
    )
    output = child.read()
    lines = [line for line in output.splitlines() if line.startswith(("+", "|"))]
    assert len({cells(line) for line in lines[:6]}) == 1 and max(map(cells, lines)) <= WIDTH
    assert "長…" in output and "\\x1b[2J" in output and "\x1b" not in output
    assert "5 of 9 columns fit" in output


@pytest.mark.parametrize("no_color", ["", "1"])
def test_long_work_shows_its_rate_and_the_time_left(terminal, no_color):
    child = terminal("sql", ENDLESS, NO_COLOR=no_color)
    child.expect(r"\d+%  .* rows/s, \d+ s left")
    assert bool(re.search(r"\x1b\[[\d;]*m", child.before)) != bool(no_color)


def test_a_pipe_gets_no_progress(silt_command):
    with subprocess.Popen([silt_command, "sql", ENDLESS], stderr=subprocess.PIPE) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("statement", "culprit"),
    [
        ("SELECT '漢字',\tFROM t", "FROM"),
        ("SELECT id, idd FROM range(3)", "idd"),
        ("SELECT 1, uper('a')", "uper"),
        ("SELECT 1 FROM absent", "absent"),
    ],
)
def test_errors_point_at_their_place_and_scripts_name_the_line(run_silt, statement, culprit):
    lines = run_silt(
        "sql", "-f", "-", input=f"SELECT 1;\n-- note\n{statement};", status=1
    ).stderr.splitlines()
    *_, shown, caret, ending = lines
    assert cells(shown[: shown.rindex(culprit)]) == caret.index("^"), lines
    assert ending.endswith("on line 3.")


def test_the_manual_and_completions_know_every_option(run_silt, tmp_path):
    options = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", run_silt("--help").stdout))
    assert {"--date-format", "--output", "--threads"} <= options
    for kind in ("man", "bash", "zsh"):
        text = run_silt("generate", kind).stdout.replace("\\-", "-")
        assert [option for option in options if option not in text] == []
    script = run_silt("generate", "bash").stdout + (
        'COMP_WORDS=(silt write t --mode a) COMP_CWORD=4; _silt; echo "${COMPREPLY[@]}"\n'
        'COMP_WORDS=(silt r) COMP_CWORD=1; _silt; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True) == "append\nread\n"
