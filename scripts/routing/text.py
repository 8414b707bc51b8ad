"""Turns published text into what someone might type."""

import re
import unicodedata
from random import Random

SLOT = "\0"
"""Stands where a message has a placeholder."""
KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
RUSSIAN_LAYOUT = str.maketrans("".join(KEY_ROWS), "йцукенгшщзфывапролдячсмить")
UNACCENTED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "\u0131": "i", "ß": "ss", "æ": "ae"})


def sentences(texts: list[str]) -> list[list[str]]:
    """The words of each distinct sentence that begins with a word or a placeholder and has more."""
    found = set[str]()
    for text in texts:
        text = re.sub(r"%\(\w+\)\w|%[sd]|\{+[^}]*\}+", SLOT, re.sub(r"<[^>]*>|\s\([^)]*\)", "", text))
        found.update(sentence.rstrip(".:") for sentence in re.split(r"(?<=[.?!:])\s+|\n", text))
    split = (sentence.split() for sentence in sorted(found))
    return [words for words in split if len(words) > 1 and re.fullmatch(r"\0|[^\x00-@\[-`]+(['-]\w+)?,?", words[0])]


def is_latin(word: str) -> bool:
    return all(c < "\u0250" or "\u1e00" <= c <= "\u1eff" for c in word)


def unaccented(text: str) -> str:
    if not is_latin(text):
        return text
    return "".join(c for c in unicodedata.normalize("NFD", text.translate(UNACCENTED)) if not unicodedata.combining(c))


def typo(word: str, random: Random) -> str:
    at = random.randrange(len(word))
    before, letter, after = word[:at], word[at], word[at + 1 :]
    row = next((row for row in KEY_ROWS if letter in row), letter)
    neighbour = random.choice(row[max(row.index(letter) - 1, 0) : row.index(letter) + 2].replace(letter, "") or letter)
    slips = {
        after[:1] + letter + after[1:]: 8,
        after: 4,
        neighbour + after: 4,
        random.choice("".join(KEY_ROWS)) + after: 1,
        letter + letter + after: 2,
        letter + neighbour + after: 2,
    }
    return before + random.choices(list(slips), list(slips.values()))[0] or word
