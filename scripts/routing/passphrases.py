"""Makes passphrases, and the requests to tell them from. No published list of words for passphrases is used."""

import re
from collections.abc import Callable
from pathlib import Path

from .english import English
from .requests import Requests
from .sources import Sources
from .text import KEY_ROWS, is_latin, unaccented
from .words import Urn, Words

SHORTEST = 3
LENGTHS = (3, 4, 4, 4, 5, 5, 6, 7)
QUESTION_WORDS = ("how", "what", "what's", "when", "where", "which", "who", "why")
AFTERTHOUGHTS = ("again", "first", "here", "instead", "later", "now", "please", "thanks", "today", "too")


class Passphrases:
    """Each draws evenly from the top of a table of frequencies, as the lists that people publish roughly do."""

    def __init__(self, sources: Sources, english: English, words: Words) -> None:
        self.words, self.random = words, words.random
        self.english = [word for word in english.all_words if word.isascii() and word.isalpha()]
        self.stems = [word for word in self.english if len(word) > 2 and not is_inflected(word, english)]
        self.short_stems = [word for word in self.stems if len(word) <= 5]
        self.short = [word for word in self.english if len(word) <= 6]
        # Vietnamese is written in syllables, of which even the rare ones are everyday words.
        self.foreign = [
            list(table)
            for language, table in sources.frequencies.items()
            if language not in ("en", "vi") and is_latin(next(iter(table)))
        ]
        self.recipe = Urn(
            self.random,
            {
                self.common_words: 12,
                self.common_stems: 30,
                self.any_words: 6,
                self.dictionary_words: 17,
                self.short_words: 10,
                self.short_strings: 36,
                self.foreign_words: 3,
            },
        )

    def __call__(self) -> str:
        chance = self.words.chance
        parts = self.recipe()()
        if chance(0.05):
            parts[self.random.randrange(len(parts))] += str(self.random.randrange(10))
        if chance(0.2):
            parts = [part.capitalize() for part in parts]
        return " ".join(parts)

    def draw(self, table: list[str], *sizes: int) -> list[str]:
        size = min(self.random.choice(sizes), len(table))
        return [table[self.random.randrange(size)] for _ in range(self.random.choice(LENGTHS))]

    def common_words(self) -> list[str]:
        return self.draw(self.english, 1000, 2000, 2000, 3000)

    def common_stems(self) -> list[str]:
        """A list that is made to be remembered has everyday words, and one form of each."""
        return self.draw(self.stems, 1500, 2000, 3000, 4000)

    def any_words(self) -> list[str]:
        return self.draw(self.english, 8000, 16_000, 40_000)

    def dictionary_words(self) -> list[str]:
        return self.draw(self.stems, 8000, 16_000, 32_000)

    def short_words(self) -> list[str]:
        return self.draw(self.short_stems, 1000, 2000, 4000, 6000)

    def short_strings(self) -> list[str]:
        """To stay short, a list for dice may hold names, numbers, symbols and mere letters."""
        parts = self.draw(self.short, 4000, 8000, 16_000, 32_000)
        return [self.filler() if self.words.chance(0.15) else part for part in parts]

    def filler(self) -> str:
        letters = "".join(self.random.choices("".join(KEY_ROWS), k=2))
        number = str(self.random.randrange(100))
        return self.random.choice([letters, letters, letters, letters, letters, number, number, "%"])

    def foreign_words(self) -> list[str]:
        parts = self.draw(self.random.choice(self.foreign), 8000, 40_000)
        return [unaccented(part) for part in parts] if self.words.chance(0.3) else parts


class Sentences:
    """The network's requests, with more of the kinds that are easily taken for random words."""

    def __init__(self, english: English, words: Words, requests: Requests) -> None:
        self.english, self.words, self.random, self.requests = english, words, words.random, requests
        self.replies = [word for word in replies() if english.zipf.get(word, 0) > 4]
        self.recipe: Urn[Callable[[], str]] = Urn(
            self.random,
            {
                requests: 80,
                self.reply: 10,
                self.question: 6,
                self.remark: 6,
                self.with_afterthought: 4,
                self.with_number: 2,
                self.terse_order: 3,
            },
        )

    def __call__(self) -> str:
        line = self.recipe()()
        return line if len(line.split()) >= SHORTEST else self()

    def clause(self) -> list[str]:
        requests = self.requests
        recipe = self.random.choice([requests.order, requests.terse_order, requests.small_talk, requests.complaint])
        return [word.lower() if word.isprintable() else self.words.noun() for word in recipe()[:5]]

    def reply(self) -> str:
        opening = self.random.choices(self.replies, k=self.random.choice([1, 1, 1, 2]))
        return " ".join([*opening, *self.clause()])

    def with_afterthought(self) -> str:
        return " ".join([*self.clause(), self.random.choice(AFTERTHOUGHTS)])

    def with_number(self) -> str:
        number = self.random.randrange(self.random.choice([10, 100, 10_000]))
        return " ".join([*self.clause()[:3], self.words.noun(), str(number)])

    def question(self) -> str:
        _, *predicate = self.clause()
        rest = self.random.choice([predicate, self.clause(), self.remark().split()])
        return " ".join([self.random.choice(QUESTION_WORDS), *rest])

    def terse_order(self) -> str:
        """An order with its grammar left out, as in `delete old log files`."""
        verb, *rest = self.random.choice(self.requests.orders)
        kept = [word for word in rest if word.isalpha() and word.lower() not in self.english.grammar]
        return " ".join([verb, *kept[: self.random.randint(3, 4)]]).lower()

    def remark(self) -> str:
        """A thing, what it does, and everyday words: `my laptop runs hot`."""
        opening = self.random.choice([[], [], [], ["my"], ["the"], ["this"]])
        verb = self.words.of_language["en"]()
        while verb not in self.english.verbs or verb + "s" not in self.english.zipf:
            verb = self.words.of_language["en"]()
        rest = [self.words.of_language["en"]() for _ in range(self.random.randint(1, 3))]
        return " ".join([*opening, self.words.one_of(self.words.noun, self.words.program), verb + "s", *rest])


def is_inflected(word: str, english: English) -> bool:
    stems = [word.removesuffix(ending) for ending in ("s", "ed", "ing") if word.endswith(ending)]
    # `ring` is no form of `r`, nor `boss` of `bos`.
    stems = [stem for stem in stems if len(stem) > 2 and not word.endswith("ss")]
    return any(stem in english.zipf or stem + "e" in english.zipf for stem in stems)


def replies() -> list[str]:
    """The router's own lists of words that are, or begin, a reply."""
    source = (Path(__file__).parents[2] / "client/src/route/vocabulary.rs").read_text("utf-8")
    lists = re.findall(r"const (?:REPLIES|REPLY_OPENERS):.*?=(.*?);", source, re.DOTALL)
    return re.findall(r"\w+", " ".join(lists))
