"""Installs man pages and shell completion that are made from the programs' own --help, so they cannot drift from it.

meson runs it as: manuals.py BUILD MANDIR DATADIR
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LISTS = {"Positionals": "ARGUMENTS", "Options": "OPTIONS", "Subcommands": "COMMANDS"}
EXIT_STATUS = "0 success, 1 failure, 2 bad usage, 3 no leader is serving, 4 not done within --timeout."


@dataclass
class Manual:
    words: tuple[str, ...]
    summary: str
    usage: str
    # By the heading in --help: each entry's term and its meaning.
    lists: dict[str, list[tuple[str, str]]]
    footer: str

    def commands(self) -> list[tuple[str, str]]:
        return self.lists.get("Subcommands", [])

    def flags(self) -> list[tuple[str, str]]:
        options = self.lists.get("Options", [])
        return [(flag, meaning) for term, meaning in options for flag in re.findall(r"--[\w-]+", term.split()[0])]

    def choices(self) -> Iterator[tuple[str, list[str]]]:
        for term, _ in self.lists.get("Options", []):
            if found := re.match(r"(--[\w-]+) (\w+(?:\|\w+)+)", term):
                yield found[1], found[2].split("|")


def read_manual(build: Path, words: tuple[str, ...]) -> Manual:
    text = subprocess.check_output([build / words[0], *words[1:], "--help"], text=True)
    head, _, footer = text.partition("\nExample:\n")
    summary, _, rest = head.partition("\nUsage: ")
    usage, *sections = re.split(r"\n\n(?=\S.*:\n)", rest)
    lists: dict[str, list[tuple[str, str]]] = {}
    for section in sections:
        heading, _, body = section.partition(":\n")
        for entry in re.split(r"\n(?=  \S)", body.rstrip()):
            term, *meaning = re.split(r"\s{2,}", entry.strip(), maxsplit=1)
            lists.setdefault(heading if heading in LISTS else "Options", []).append((term, " ".join(meaning)))
    return Manual(
        words, summary.strip(), " ".join([*words, *re.findall(r"\[\S+|\b[A-Z_]{3,}\S*", usage)]), lists, footer.rstrip()
    )


def read_all(build: Path, words: tuple[str, ...]) -> Iterator[Manual]:
    manual = read_manual(build, words)
    yield manual
    for name, _ in manual.commands():
        if name != "line-rate" or (build / "sherd-line-rate").exists():
            yield from read_all(build, (*words, name))


def roff(text: str) -> str:
    return re.sub(r"^(?=[.'])", r"\\&", text.replace("\\", r"\e").replace("-", r"\-"), flags=re.MULTILINE)


def man_page(manual: Manual, version: str) -> str:
    name = "-".join(manual.words)
    lines = [f'.TH {roff(name.upper())} 1 "" "{version}"', ".SH NAME", roff(f"{name} - {manual.summary}")]
    lines += [".SH SYNOPSIS", roff(manual.usage)]
    for heading, title in LISTS.items():
        lines += [f".SH {title}"] if heading in manual.lists else []
        for term, meaning in manual.lists.get(heading, []):
            lines += [".TP", rf"\fB{roff(term)}\fR", roff(meaning)]
    example, _, notes = manual.footer.partition("\n\n")
    lines += [".SH EXAMPLE", ".nf", roff(example), ".fi", *([".PP", roff(notes)] if notes else [])]
    if "Exit codes" not in notes:
        lines += [".SH EXIT STATUS", roff(EXIT_STATUS)]
    related = [f"{name}-{command}" for command, _ in manual.commands()]
    related.append("-".join(manual.words[:-1]) or ("sherd-node" if name == "sherd" else "sherd"))
    return "\n".join(
        [*lines, ".SH SEE ALSO", ".nh", ".ad l", ", ".join(rf"\fB{roff(page)}\fR(1)" for page in related), ""]
    )


def bash_completion(manuals: list[Manual]) -> str:
    commands = "|".join(f'"{" ".join(manual.words)}"' for manual in manuals)
    cases = ""
    for manual in manuals:
        command = " ".join(manual.words)
        cases += "".join(
            f'    "{command}:{flag}") offers="{" ".join(values)}" ;;\n' for flag, values in manual.choices()
        )
        flags, names = (" ".join(name for name, _ in entries) for entries in (manual.flags(), manual.commands()))
        cases += f'    "{command}:"*) [[ $2 == -* ]] && offers="{flags}" || offers="{names}" ;;\n'
    return f"""_sherd() {{
  local command=${{1##*/}} offers word
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in {commands}) command+=" $word" ;; esac
  done
  case "$command:$3" in
{cases}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$2")
}}
complete -o default -F _sherd sherd sherd-node
"""


def zsh_completion(manuals: list[Manual]) -> str:
    def offers(entries: list[tuple[str, str]]) -> str:
        return " ".join("'" + f"{name}:{meaning}".replace("'", "'\\''") + "'" for name, meaning in entries)

    commands = "|".join(f'"{" ".join(manual.words)}"' for manual in manuals)
    cases = "".join(
        f'  "{" ".join(manual.words)}") flags=({offers(manual.flags())}) names=({offers(manual.commands())}) ;;\n'
        for manual in manuals
    )
    return f"""#compdef sherd sherd-node
local command=${{words[1]:t}} word
local -a flags names
for word in "${{(@)words[2,CURRENT-1]}}"; do
  case "$command $word" in {commands}) command+=" $word" ;; esac
done
case $command in
{cases}esac
if [[ $PREFIX == -* ]]; then _describe flag flags; elif (($#names)); then _describe command names; else _files; fi
"""


def main() -> None:
    build = Path(sys.argv[1])
    mandir, datadir = (Path(os.environ["MESON_INSTALL_DESTDIR_PREFIX"]) / folder for folder in sys.argv[2:4])
    manuals = [*read_all(build, ("sherd",)), read_manual(build, ("sherd-node",))]
    version = subprocess.check_output([build / "sherd", "--version"], text=True).strip()
    files = {mandir / "man1" / f"{'-'.join(manual.words)}.1": man_page(manual, version) for manual in manuals}
    files |= {
        datadir / "bash-completion/completions" / name: bash_completion(manuals) for name in ("sherd", "sherd-node")
    }
    files[datadir / "zsh/vendor-completions/_sherd"] = zsh_completion(manuals)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
