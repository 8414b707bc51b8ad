"""Chooses the lexicon's words, and packs what is known of each as client/src/route/lexicon.rs reads it."""

from bisect import bisect
from collections import Counter, defaultdict

from .english import English
from .programs import Programs
from .sources import Sources
from .text import is_latin, sentences, unaccented

SIZE = 103_500
ENGLISH_WORDS = 16_000
ENGLISH_BANDS = (0.1, 3.6, 4.0, 4.5, 5.0, 5.5)
FOREIGN_BANDS = (0.1, 4.5, 5.5)
GRAMMAR, ORDER, SUBCOMMAND, VERB = 7, 1 << 5, 1 << 6, 1 << 7
# These have the most writers, so their rarer words earn a place.
WIDELY_WRITTEN = ("de", "es", "fr", "it", "pt")


def build(sources: Sources, english: English, programs: Programs) -> dict[str, int]:
    entries: dict[str, int] = defaultdict(int)
    for word in [*list(english.zipf)[:ENGLISH_WORDS], *english.nouns, *english.verbs]:
        entries[word] = GRAMMAR if word in english.grammar else bisect(ENGLISH_BANDS, english.zipf[word])
        entries[word] |= VERB * (word in english.verbs) | ORDER * (word in english.order_verbs)
    # Software has words of its own, such as `refactor`, that are rare in general English.
    jargon = Counter(word.lower() for words in english.descriptions + english.messages for word in words)
    for word, count in jargon.items():
        if count >= 3 and word.isalpha() and word not in programs.names:
            entries[word] = entries[word] or 1
    for name, uses in programs.subcommand_uses.items():
        if uses >= 2:
            entries[name] |= SUBCOMMAND
    for program, names in programs.subcommands.items():
        entries.update({f"{program} {name}": SUBCOMMAND for name in names if "-" not in name})
    for word, zipf in foreign_words(sources, english):
        if word in entries or len(entries) < SIZE:
            entries[word] |= bisect(FOREIGN_BANDS, zipf) << 3
    return entries


def foreign_words(sources: Sources, english: English) -> list[tuple[str, float]]:
    """Words of other languages with their frequencies, those that most need a place first."""
    frequency: dict[str, float] = defaultdict(float)
    need: dict[str, float] = defaultdict(float)

    def add(word: str, zipf: float, bonus: float) -> None:
        plain = unaccented(word)
        # Every language borrows from English, and an accent or a long word speaks for itself.
        for form, penalty in {word: 0.0 if word.isascii() else 0.9, plain: 0.0 if word.isascii() else 0.3}.items():
            if zipf > english.zipf.get(form, 0) + 0.5:
                frequency[form] = max(frequency[form], zipf)
                need[form] = max(need[form], zipf + bonus - penalty - max(len(form) - 6, 0) * 0.13)

    for language, table in sources.frequencies.items():
        for word, zipf in table.items():
            if is_latin(word) or language in ("ru", "uk"):
                add(word, zipf, 0.4 * (language in WIDELY_WRITTEN))
    for language, texts in sources.messages.items():
        uses = Counter(word.lower() for words in sentences(texts) for word in words if word.isalpha())
        total = uses.total()
        for word, count in uses.items():
            if language != "en" and count >= 3 and is_latin(word) and word not in english.zipf:
                add(word, 5.5 if count > max(total / 150, 20) else 4.0, 0.6)
    return [(word, frequency[word]) for word in sorted(need, key=lambda word: (-need[word], word))]
