"""What is installed. packaging/check-install tries the same on a fresh system."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

from harness import BUILD, FLOPWATCH, Case, parallel

PACKAGING = Path(__file__).resolve().parents[2] / "packaging"


@parallel
class Install(Case):
    def commands(self):
        names = re.findall(r"^  (\w+)  ", self.flopwatch("--help").stdout, re.M)
        self.assertIn("report", names)
        return names

    def options(self, command):
        """Each long option, and the word that stands for its value."""
        return dict(re.findall(r"^  (?:-\w, )?(--[\w-]+)=?(\S*)", self.flopwatch(command, "--help").stdout, re.M))

    def first_profile(self, prefix):
        self.call(PACKAGING / "first-profile", prefix, BUILD / "examples/likelihood")

    def test_an_install_can_be_moved(self):
        self.call("cmake", "--install", BUILD, "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "any folder")
        self.first_profile(prefix)

    def test_the_man_page_has_every_option_under_its_command(self):
        done = self.call("groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=500n", BUILD / "share/man/man1/flopwatch.1")
        self.assertEqual(done.stderr, "")
        sections = dict(re.findall(r"^(?:   )?(\w+)\n((?:    .*\n|\n)*)", done.stdout, re.M))
        for command in self.commands():
            text = sections[command] + (sections["FILTERS"] if "FILTERS" in sections[command] else "")
            self.assertEqual(set(re.findall(r"^ {5,8}(?:-\w, )?(--[\w-]+)", text, re.M)), set(self.options(command)) - {"--help"})

    def bash(self, *words):
        script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _flopwatch "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
        return self.call("bash", "-c", script, PACKAGING / "completion.bash", FLOPWATCH, *words).stdout.split()

    def test_bash_completes_commands_options_and_choices(self):
        self.assertEqual(self.bash(""), ["--help", "--version", *self.commands()])
        for command in self.commands():
            self.assertEqual(self.bash(command, "-"), list(self.options(command)))
            for option, value in self.options(command).items():
                if value in ("FORMAT", "KEY", "KIND", "MODE", "VIEW"):
                    self.assertGreater(len(self.bash(command, option, "")), 1, option)
        self.assertEqual(self.bash("report", "--view", "=", "tr"), ["tree"])
        self.assertEqual(self.bash("run", "--", "./app", "--"), [])
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_zsh_completes_them_too(self):
        (self.folder / "_flopwatch").write_bytes((PACKAGING / "completion.zsh").read_bytes())
        (self.folder / ".zshrc").write_text('fpath+=(~); autoload compinit; compinit -u; bindkey -e; '
                                            'show() { print "<$BUFFER>"; BUFFER= }; zle -N show; bindkey ^T show; print "<ready>"')
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with subprocess.Popen(["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True,
                              env={"HOME": self.folder, "TERM": "dumb", "PATH": f"{FLOPWATCH.parent}:{os.defpath}"}) as shell:
            os.close(theirs)
            try:
                for typed, completed in (("", "ready"), ("flopwatch ann\t\x14", "flopwatch annotate "),
                                         ("flopwatch diff --fail\t\x14", "flopwatch diff --fail-above="),
                                         ("flopwatch export --to ch\t\x14", "flopwatch export --to chrome ")):
                    os.write(ours, typed.encode())
                    shown = b""
                    while not (found := re.search(b"<(.*)>", shown)):
                        self.assertTrue(select.select([ours], [], [], 60)[0], shown)
                        shown += os.read(ours, 4096)
                    self.assertEqual(found[1].decode(), completed)
            finally:
                shell.kill()
