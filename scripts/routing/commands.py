"""Makes lines that should stay in the shell: real, mistyped and unknown programs, and stray passwords."""

from .english import English
from .programs import EVERYDAY, TAKE_TEXT, Programs
from .requests import Requests
from .sources import Sources
from .text import KEY_ROWS, RUSSIAN_LAYOUT, typo
from .words import Urn, Words


class Commands:
    def __init__(
        self, sources: Sources, english: English, programs: Programs, words: Words, requests: Requests
    ) -> None:
        self.specs, self.english, self.words, self.requests = sources.specs, english, words, requests
        self.random, self.subcommand_uses = words.random, programs.subcommand_uses
        self.examples = [
            kept for lines in sources.examples.values() if (kept := [line for line in lines if not self.is_prose(line)])
        ]
        self.actions = [name for name, _ in self.subcommand_uses.most_common(80) if name in english.verbs]
        self.ambiguous = programs.ambiguous

        def programs_taking(letter: str) -> Urn[str]:
            names = (name for name in programs.names if programs.takes(name) == letter)
            return Urn(self.random, {name: 20 if name in EVERYDAY else 1 for name in names})

        self.with_subcommands, self.with_operands = programs_taking("s"), programs_taking("o")
        self.recipe = Urn(
            self.random,
            {
                self.subcommand: 30,
                self.operands: 22,
                self.unknown_program: 26,
                self.example: 8,
                self.ambiguous_program: 8,
                self.free_text: 5,
                self.gibberish: 3,
            },
        )

    def __call__(self) -> str:
        chance = self.words.chance
        parts = self.recipe()()
        if chance(0.15):
            parts.insert(self.random.randint(1, len(parts)), self.random.choice(["-x", "-x", "|"]))
        line = " ".join(parts)
        if chance(0.01):
            return line.translate(RUSSIAN_LAYOUT)
        return line.capitalize() if chance(0.02) else line.upper() if chance(0.004) else line

    def is_prose(self, line: str) -> bool:
        """A manual's sentence may begin with the program's name too."""
        return sum(word in self.english.grammar and len(word) > 1 for word in line.split()[1:]) > 1

    def mistyped(self, program: str, share: float = 0.5) -> str:
        return typo(program, self.random) if self.words.chance(share) else program

    def some_operands(self, least: int, most: int) -> list[str]:
        count = min(self.random.randint(least, most), self.random.randint(least, most))
        return [self.operand() for _ in range(count)]

    def operand(self) -> str:
        if self.words.chance(0.03):
            return self.random.choice(["all", "on", "off", "a", "b", "x", "in", "out", "up"])
        word = self.words.foreign() if self.words.chance(0.04) else self.words.operand()()
        return self.words.noun() if word in self.english.grammar else word

    def subcommand(self) -> list[str]:
        program = self.with_subcommands()
        spec, path = self.specs[program], list[str]()
        while spec.subcommands and (not path or self.words.chance(0.85)):
            uses = [max((self.subcommand_uses[name] for name in part.names), default=0) for part in spec.subcommands]
            spec = self.random.choices(spec.subcommands, [1 + count**0.5 for count in uses])[0]
            path.append(self.random.choice(spec.names or ["help"]))
        if self.words.chance(0.1):
            path[0] = self.random.choice([self.words.subcommand(), self.words.noun(), self.mistyped(path[0] or "x", 1)])
        if self.words.chance(0.04):
            path[1:] = ["and", self.words.subcommand()]
        return [self.mistyped(program), *path, *self.some_operands(bool(spec.operands), 2)]

    def operands(self) -> list[str]:
        program = self.with_operands()
        # `restore backups` is more often a request than a use of the rare program of that name.
        if program in self.english.order_verbs and program not in EVERYDAY:
            return [program, self.words.one_of(self.words.path, self.words.literal), *self.some_operands(0, 2)]
        if self.words.chance(0.05):
            return [self.mistyped(self.random.choice(["sudo", "time", "man", "watch"])), *self.subcommand()]
        return [self.mistyped(program, 0.6), *self.some_operands(1, 4)]

    def unknown_program(self) -> list[str]:
        words = self.words
        name = self.random.choices(
            [words.invented(), self.random.choice(words.rare), words.noun(), words.file(), words.foreign()],
            [12, 5, 1.5, 1, 0.5],
        )[0]
        if words.chance(0.15) and (verb := words.verb()) not in self.english.order_verbs:
            return [verb, self.random.choice(self.actions), *self.some_operands(0, 2)]
        is_a_word = name in self.english.zipf or not name.isascii()
        if name in self.english.verbs or name in self.english.grammar or not name.isascii():
            name = words.invented()
        if words.chance(0.12 if is_a_word else 0.35):
            return [name, *self.some_operands(1, 3)]
        if words.chance(0.5):
            return [name, *self.subcommand()[1:]]
        return [name, words.subcommand(), *self.some_operands(0, 2)]

    def example(self) -> list[str]:
        program, *rest = self.random.choice(self.random.choice(self.examples)).split()
        return [self.mistyped(program, 0.3) if self.words.chance(0.8) else self.words.invented(), *rest]

    def ambiguous_program(self) -> list[str]:
        if self.words.chance(0.3):
            targets = [self.random.choice(["all", self.words.subcommand(), self.words.subcommand()]) for _ in range(3)]
            if self.words.chance(0.2):
                return ["just", targets[0], *["and", targets[1]][: self.random.choice([0, 2])]]
            return [self.mistyped("make", 0.2), *targets[: self.random.randint(1, 3)]]
        operands = self.some_operands(1, 5)
        operands[0] = self.words.one_of(self.words.file, self.words.path, self.words.literal, self.operand)
        return [self.mistyped(self.random.choice(self.ambiguous), 0.1), *operands]

    def free_text(self) -> list[str]:
        program = self.mistyped("echo") if self.words.chance(0.4) else self.random.choice(TAKE_TEXT)
        if program in self.english.zipf and program not in TAKE_TEXT:
            program = "echo"
        return [program, *self.requests().split()]

    def gibberish(self) -> list[str]:
        def mashed() -> str:
            keys = self.random.choice([*KEY_ROWS, "".join(KEY_ROWS) + "0123456789ABCDEFGH!@"])
            return "".join(self.random.choices(keys, k=self.random.randint(3, 8)))

        if self.words.chance(0.3):
            return self.random.sample(self.words.rare, self.random.randint(3, 5))
        return [mashed() for _ in range(self.random.randint(2, 3))]
