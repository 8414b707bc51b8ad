"""Makes lines that should be asked, from sentences that people published."""

from .english import DETERMINERS, English
from .programs import TAKE_TEXT, ambiguous
from .sources import Sources
from .text import SLOT, is_latin, sentences, typo, unaccented
from .words import Urn, Words

OBJECTS = ("this", "that", "it", "me", "them", "everything", "again", "up", "out", "back", "here", "please")


class Requests:
    def __init__(self, sources: Sources, english: English, words: Words) -> None:
        self.english, self.words, self.random = english, words, words.random
        self.ambiguous = ambiguous()
        self.orders = [line for line in english.descriptions + english.messages if line[0].lower() in english.verbs]
        self.predicates = [
            line[at:]
            for line in english.descriptions + english.messages + english.chat
            for at in range(1, min(len(line), 4))
            if self.is_finite_verb(line[at])
        ]
        translations = {name: texts for name, texts in sources.messages.items() if name != "en"}
        translations |= {name: texts for name, texts in sources.chat.items() if name != "english"}
        self.translations = {name: sentences(texts) for name, texts in translations.items()}
        self.language = Urn(
            self.random,
            {
                name: min(len(lines), 2500) * (1 if is_latin(" ".join(lines[len(lines) // 2])) else 0.3)
                for name, lines in self.translations.items()
                if lines
            },
        )
        self.recipe = Urn(
            self.random,
            {
                self.order: 16,
                self.terse_order: 14,
                self.description: 8,
                self.small_talk: 8,
                self.complaint: 6,
                self.topic: 3,
                self.about_a_command: 2,
                self.foreign_order: 8,
                self.order_like_a_command: 6,
                self.translation: 25,
                self.word_salad: 20,
            },
        )

    def __call__(self) -> str:
        """A request as it might be typed: often in lower case, without accents or punctuation, and with slips."""
        chance = self.words.chance
        parts = self.recipe()()
        if chance(0.02):
            at = self.random.randrange(len(parts))
            parts[at] = typo(parts[at], self.random)
        line = " ".join(part.replace(SLOT, self.thing()) if SLOT in part else part for part in parts)
        line = line.lower() if chance(0.85) else line
        line = line[0].upper() + line[1:] if chance(0.1) else line
        line = unaccented(line) if chance(0.2) else line
        return line.rstrip("?!.,") + "?" * chance(0.4 if line.endswith("?") else 0.05)

    def is_finite_verb(self, word: str) -> bool:
        is_auxiliary = word in ("is", "was", "has", "does", "not", "cannot") or word.endswith("n't")
        stems = (word.removesuffix(ending) for ending in ("s", "es", "ed", "d") if word.endswith(ending))
        return is_auxiliary or (word not in self.english.nouns and any(stem in self.english.verbs for stem in stems))

    def thing(self) -> str:
        return self.words.operand()()

    def subject(self) -> str:
        name = self.words.one_of(self.words.program, self.words.program, self.words.noun, self.words.file)
        return self.words.invented() if name in TAKE_TEXT else name

    def shortened(self, line: list[str], least: int = 2) -> list[str]:
        line = line[: self.random.randint(least, 6)]
        while len(line) > least and line[-1] in self.english.grammar:
            line.pop()
        return line

    def order(self) -> list[str]:
        verb, *rest = self.random.choice(self.orders)
        if self.words.chance(0.3):
            rest = [word for word in rest if word not in DETERMINERS] or rest
        rest = [self.random.choice(DETERMINERS) if word == "the" and self.words.chance(0.5) else word for word in rest]
        return self.shortened([self.words.verb() if self.words.chance(0.4) else verb, *rest])

    def order_like_a_command(self) -> list[str]:
        _, *rest = self.random.choice([self.order, self.terse_order, self.description])()
        if rest[0] not in self.english.grammar:
            rest.insert(0, self.random.choice(DETERMINERS))
        return [self.random.choice([word for word in self.ambiguous if word in self.english.verbs]), *rest]

    def terse_order(self) -> list[str]:
        words, choice = self.words, self.random.choice
        noun = words.one_of(words.noun, words.plural)
        thing = words.one_of(words.program, words.file, words.invented)
        link = choice(["to", "in", "from", "for", "with", "on"])
        forms = [[noun], [noun], [thing], [choice(OBJECTS)], [words.noun(), noun], [choice(DETERMINERS), noun]]
        forms += [
            [words.file()],
            [choice(OBJECTS), choice([*OBJECTS, noun])],
            [choice(DETERMINERS), noun, link, self.thing()],
        ]
        forms += [[self.thing(), link, self.thing()], [noun, self.thing()], [words.program(), noun]]
        return [words.verb(), *choice(forms)]

    def description(self) -> list[str]:
        """A whole sentence, with the paths, numbers and quotations that a precise request has."""
        first, *rest = self.random.choice(self.english.descriptions)
        share = 0.25 if len(rest) > 3 else 0
        first = self.words.verb() + "s" * self.words.chance(0.3) if self.words.chance(0.3) else first
        return [first, *(SLOT if self.words.chance(share) else word for word in rest)]

    def small_talk(self) -> list[str]:
        line = self.random.choice(self.english.chat if self.words.chance(0.7) else self.english.messages)
        line = [
            SLOT if at and word in self.english.nouns and self.words.chance(0.3) else word
            for at, word in enumerate(line)
        ]
        return self.shortened(line) if self.words.chance(0.6) else line

    def complaint(self) -> list[str]:
        if self.words.chance(0.2):
            forms = [self.words.verb().removesuffix("e") + ending for ending in ("s", "ing")]
            if all(form in self.english.zipf for form in forms):
                return [self.subject(), *forms]
        return self.shortened([self.subject(), *self.random.choice(self.predicates)], least=2 + self.words.chance(0.8))

    def topic(self) -> list[str]:
        """What is left of an order without its verb: `disk usage by folder`."""
        _, *rest = self.random.choice(self.orders)
        rest = rest[rest[0] in DETERMINERS :]
        return self.shortened(rest, least=3) if len(rest) > 2 and rest[0].isalpha() else self.order()

    def about_a_command(self) -> list[str]:
        opening = self.random.choice([[self.words.verb()], self.small_talk()[:4]])
        is_command = opening[0] in self.ambiguous
        return self.order() if is_command else [*opening, self.words.program(), self.random.choice(["-x", "-x", "|"])]

    def foreign_order(self) -> list[str]:
        """The shortest kind: a verb and what it acts on, in either order."""
        word, second, *_ = self.random.choice(self.translations[self.language()])
        if not word.isalpha() or len(word) < 5 or word.lower() in self.english.zipf:
            return self.translation()
        if not word.isascii() and self.words.chance(0.3):
            return [self.subject(), word]
        return [word, second, self.jargon()] if len(second) < 5 else [word, self.jargon()]

    def jargon(self) -> str:
        """Every language borrows the names of programs and files, and English nouns."""
        words = self.words
        return words.one_of(words.program, words.program, words.noun, words.plural, words.subcommand, words.file)

    def translation(self) -> list[str]:
        line = self.random.choice(self.translations[self.language()])
        return self.with_jargon(line[: self.random.randint(2, 6)])

    def word_salad(self) -> list[str]:
        """Everyday words of one language, which messages lack. The model sees little of their order."""
        language = "en" if self.words.chance(0.1) else self.random.choice(self.words.languages)
        length = self.random.randint(3 if language == "en" else 2, 5)
        line = [self.words.of_language[language]() for _ in range(length + 1)]
        # Romance languages join a pronoun to its verb, as in `montre-moi`.
        if language in ("ca", "fr", "pt", "ro") and self.words.chance(0.3) and len(line[0]) > 3 >= len(line[-1]):
            line[0] += f"-{line[-1]}"
        return self.with_jargon(line[:-1])

    def with_jargon(self, line: list[str]) -> list[str]:
        if self.words.chance(0.3) and (len(line) > 2 or len(line[0]) > 4):
            at = self.random.randrange(1, len(line))
            line[at] = self.words.one_of(self.jargon, self.jargon, self.thing)
        elif self.words.chance(0.08):
            line.insert(0, self.subject())
        return line
