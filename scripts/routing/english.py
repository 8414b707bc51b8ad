"""Sorts English words into verbs, nouns and grammar by how the sources use them."""

from collections import Counter
from itertools import pairwise

from .programs import Programs
from .sources import Sources
from .text import sentences

DETERMINERS = ("the", "a", "an", "this", "my", "your", "these", "that", "all")


class English:
    def __init__(self, sources: Sources, programs: Programs) -> None:
        self.all_words = sources.frequencies["en"]
        self.zipf = {word: zipf for word, zipf in self.all_words.items() if zipf >= 3 or self.is_rare_verb(word)}
        texts = [text for spec in sources.specs.values() for part in spec.walk() for text in part.descriptions]
        self.descriptions = sentences(texts)
        self.messages = sentences(sources.messages["en"])
        self.chat = sentences(sources.chat["english"])

        lines = [[word.lower() for word in words] for words in self.descriptions + self.messages + self.chat]
        uses = Counter(word for words in lines for word in words)
        pairs = [pair for words in lines for pair in pairwise(words)]
        after_article = Counter(word for before, word in pairs if before in ("the", "a", "an"))
        before_object = Counter(word for word, after in pairs if after in DETERMINERS)
        opens = Counter(words[0] for words in lines)

        def is_verb(word: str) -> bool:
            inflected = min(self.inflected(word, "ing"), self.inflected(word, "ed") + 1)
            is_used_as_one = before_object[word] > max(1, after_article[word] / 2) and inflected > 0
            is_irregular = self.inflected(word, "ing") > self.zipf[word] - 0.5 and word not in after_article
            is_inflected_as_one = len(word) > 3 and (inflected > self.zipf[word] - 1.15 or is_irregular)
            return len(word) > 1 and (is_used_as_one or is_inflected_as_one)

        self.verbs = {word: opens[word] for word in self.zipf if self.inflected(word, "ing") and is_verb(word)}
        """How many sentences each verb opens."""
        self.order_verbs = {word for word in self.verbs if opens[word] + before_object[word] >= 2}
        """The verbs that instructions use. Others, such as `anchor`, are as likely to name a program."""
        self.nouns = {word: count for word, count in after_article.items() if word in self.zipf and len(word) > 2}
        """How often each noun or adjective follows an article."""
        self.grammar = {"a", "i", "be", "do", "have"} | {
            word
            for word, zipf in self.zipf.items()
            if zipf >= 5.1
            and len(word) > 1
            and uses[word] >= (3 if "'" in word else 12)
            and after_article[word] < uses[word] / 50
            and programs.subcommand_uses[word] <= 3
            and (word not in self.verbs or zipf > 6.4)
            and not (word.endswith("s") and word[:-1] in self.nouns and zipf < 5.7)
            and not (len(word) > 3 and self.zipf.get(word + "s", 0) > zipf - 1.1)
            and not word.endswith("ed")
        }

    def is_rare_verb(self, word: str) -> bool:
        zipf = self.all_words[word]
        return (
            zipf >= 1.8 and len(word) > 4 and min(self.inflected(word, "ing"), self.inflected(word, "ed")) > zipf - 0.7
        )

    def inflected(self, word: str, ending: str) -> float:
        """The frequency of a word's form with this ending, or 0."""
        stems = [word, word + word[-1], word.removesuffix("e")]
        if ending == "ed" and word.endswith("y"):
            stems.append(word[:-1] + "i")
        # `planted` belongs to `plant`, not `plante`.
        if word.endswith("e") and self.all_words.get(word[:-1], 0) > self.all_words[word] + 0.5:
            stems.pop(2)
        # `caring` belongs to `care`, not `car`.
        if self.all_words.get(word + "e", 0) > self.all_words[word] - 0.7:
            stems = [stem for stem in stems if stem != word]
        return max(self.all_words.get(stem + ending, 0) for stem in stems)
