"""Draws the words that both requests and commands are made of."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

from .english import English
from .programs import EVERYDAY, Programs, is_name
from .sources import Sources
from .text import KEY_ROWS, typo

T = TypeVar("T")
EXTENSIONS = ("txt", "py", "md", "json", "js", "sh", "log", "jpg", "c", "tar.gz")


class Urn(Generic[T]):
    """Draws by weight."""

    def __init__(self, random: Random, weights: Mapping[T, float]) -> None:
        self.random, self.items, self.totals = random, list(weights), list(accumulate(weights.values()))

    def __call__(self) -> T:
        return self.random.choices(self.items, cum_weights=self.totals)[0]


class Words:
    def __init__(self, sources: Sources, english: English, programs: Programs, random: Random) -> None:
        self.english, self.random = english, random
        self.noun = Urn(random, {word: count**0.6 for word, count in english.nouns.items()})
        self.verb = Urn(
            random, {word: max(english.zipf[word] - 2.5, 0.3) + opens**0.6 for word, opens in english.verbs.items()}
        )
        self.subcommand = Urn(random, {name: uses**1.2 for name, uses in programs.subcommand_uses.items()})
        self.program = Urn(random, {name: 15 if name in EVERYDAY else 1 for name in programs.names})
        # A little flatter than running text, in which short sentences would be nothing but grammar.
        self.of_language = {
            language: Urn(random, {word: 10 ** (0.9 * zipf) for word, zipf in table.items()})
            for language, table in sources.frequencies.items()
            if language not in ("ja", "zh")
        }
        self.languages = list(self.of_language)
        self.coined = [name for name in programs.names if name not in english.zipf]
        self.rare = [word for word in list(english.zipf)[1500:] if is_name(word) and word not in english.verbs]
        self.inventions = [self.invent() for _ in range(100_000)]
        self.operand: Urn[Callable[[], str]] = Urn(
            random,
            {self.noun: 8, self.file: 6, self.path: 2, self.program: 3, self.invented: 3, self.literal: 2},
        )

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, *draws: Callable[[], str]) -> str:
        return self.random.choice(draws)()

    def plural(self) -> str:
        noun = self.noun()
        return noun + "s" if noun + "s" in self.english.zipf else noun

    def file(self) -> str:
        return f"{self.noun()}.{self.random.choice(EXTENSIONS)}"

    def path(self) -> str:
        return self.random.choice([".", "..", "~", f"/{self.noun()}", f"~/{self.noun()}", f"{self.noun()}/"])

    def literal(self) -> str:
        noun, number = self.noun(), str(self.random.randrange(9000))
        forms = [number, number, f'"{noun}"', f"'{noun}'", f"${noun}", f"*.{noun}", f"{noun}={number}", noun.upper()]
        forms += [f"$({noun})", f"> {noun}", f"{noun}@{noun}:", f'"{noun} {self.noun()}"'][: self.random.randint(0, 4)]
        return self.random.choice([*forms, f"{noun}-{self.noun()}", f"{noun}_{self.noun()}"])

    def foreign(self) -> str:
        return self.of_language[self.random.choice(self.languages)]()

    def invented(self) -> str:
        """A name of the kind that programs have."""
        return self.random.choice(self.inventions)

    def invent(self) -> str:
        first, second = self.random.sample(self.coined, 2)
        letters = "".join(self.random.choices("".join(KEY_ROWS), k=self.random.randint(2, 4)))
        ending = self.random.choice(["ctl", "d", "x", "fy", "r", "cli", "-cli", "2", "js", "db", "env"])
        spliced = first[: len(first) // 2 + 1] + second[len(second) // 2 :]
        rare = self.random.choice(self.rare)
        forms = [
            spliced,
            spliced,
            letters,
            self.noun()[:5] + ending,
            letters[0] + self.noun(),
            typo(first, self.random),
        ]
        return self.random.choice([*forms, rare[:4] + self.noun()[:4]])
