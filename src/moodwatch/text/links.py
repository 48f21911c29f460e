"""Which parts of a link may name an account.

No list of the links that do could be complete. So every part is taken for a name, unless the link
is recognised as an article's or a shortener's, or the part is a word that addresses are made of.
"""

import re
from collections.abc import Callable

_REST = r"""[^\s<>"]*[\w/=]"""
# With a scheme, or else a host and a path.
LINK = rf"(?i-u:https?://|at://|www\.|\b(?:[\w-]+\.)+[a-z]{{2,12}}/){_REST}"

# Their links are one code, which is drawn at random.
SHORTENERS = (
    *("t.co", "bit.ly", "buff.ly", "ow.ly", "dlvr.it", "ift.tt", "trib.al", "goo.gl", "youtu.be"),
    *("tinyurl.com", "is.gd", "lnkd.in", "wp.me", "reut.rs", "bbc.in", "nyti.ms", "wapo.st"),
    *("cnn.it", "apne.ws", "amzn.to", "pic.twitter.com", "pic.x.com"),
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# An address that begins with one of these is a publisher's.
_SECTIONS = _words("""
    news article articles story live world politics business economy finance money markets sport
    sports football health science environment climate technology tech culture entertainment
    education society opinion comment commentisfree lifestyle travel weather local national europe
    government guidance publications press research content doi abs
    notizie cronaca politica economia esteri mondo noticias internacional sociedad espana
    actualite actualites politique international societe nachrichten politik wirtschaft ausland
""")
# What follows one of these is a person, whatever the rest looks like.
_PEOPLE = _words("""
    people person profile profiles user users u in pub author authors by member members account
    channel c staff contributor contributors status statuses posts
""")
# These name no one, wherever they stand.
_STRUCTURE = _PEOPLE | _words("""
    i web p s r reel tv watch shorts hashtag search intent explore post photo video stories
    profile.php index.html
""")
# A code that follows one of these is a post's id.
_BEFORE_POST = _words("status statuses post reel shorts")
_PLAIN_HOSTS = _words("www m mobile amp web news edition en de es fr it pt uk us")
_SECOND_LEVEL = _words("co com org net gov ac edu nhs")

_PARTS = re.compile(r"(?i)(https?://)?([^/?#]*)([^?#]*)(.*)", re.DOTALL)
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][a-z]{2})?")
_HEADLINE = re.compile(r"(?:[^\W_]+-+){3,}[^\W_]")
_DATED = re.compile(r"/(?:19|20)[0-9]{2}/(?:[01]?[0-9]|[a-z]{3})/")
_VALUE = re.compile(r"(?:(?<=[?&#])([\w.-]+=))?([^?&#/!]+)")


def hide_names(link: str, hide: Callable[[str], str]) -> str:
    """The link with `hide` applied to each part that may name an account.

    An article's link still opens it, though the values of its query are hidden too.
    """
    if link.startswith("at://"):  # Its one name is known to be first.
        return link
    scheme, host, path, query = _PARTS.findall(link)[0]
    segments = path.split("/")
    is_short = host.lower() in SHORTENERS and len(segments) <= 2
    if not (is_short or _is_publishers(segments)):
        host = _hide_subdomain(host, hide)
        if not _is_article(path, segments):
            path = "/".join(_hide_segments(segments, hide))

    def hide_value(match: re.Match[str]) -> str:
        is_video = match[1] == "v=" and path == "/watch"
        return match[0] if is_video else (match[1] or "") + hide(match[2])

    return str(scheme + host + path + _VALUE.sub(hide_value, query))


def _opening(segments: list[str]) -> list[str]:
    """The segments of a path, in lower case, from the first that is not a language or country."""
    words = [segment.lower() for segment in segments if segment]
    return words[1:] if len(words) > 1 and _LOCALE.fullmatch(words[0]) else words


def _has_person(segments: list[str]) -> bool:
    return any(word.lower() in _PEOPLE or word.startswith(("@", "~")) for word in segments)


def _is_publishers(segments: list[str]) -> bool:
    words = _opening(segments)
    return bool(words) and not _has_person(segments) and _is_section(words[0])


def _is_section(word: str) -> bool:
    return word in _SECTIONS or (word.endswith("-news") and word.count("-") == 1)


def _is_article(path: str, segments: list[str]) -> bool:
    """Whether it has a date in its path, or begins with a headline."""
    words = _opening(segments)
    has_form = _DATED.search(path) or (words and _HEADLINE.match(words[0]))
    return bool(has_form) and not _has_person(segments)


def _hide_subdomain(host: str, hide: Callable[[str], str]) -> str:
    login, at, host = host.rpartition("@")
    labels = host.split(".")
    own = 3 if len(labels) > 2 and labels[-2].lower() in _SECOND_LEVEL else 2
    if labels[-1].partition(":")[0].isdigit():
        own = len(labels)
    inner = [label if label.lower() in _PLAIN_HOSTS else hide(label) for label in labels[:-own]]
    return (login and hide(login)) + at + ".".join([*inner, *labels[-own:]])


def _hide_segments(segments: list[str], hide: Callable[[str], str]) -> list[str]:
    hidden = []
    for number, segment in enumerate(segments):
        before = segments[number - 1].lower() if number else ""
        is_post = before in _BEFORE_POST and any(map(str.isdigit, segment))
        is_post &= not _HEADLINE.match(segment)
        is_plain = not segment or segment.lower() in _STRUCTURE
        hidden.append(segment if is_plain or is_post else hide(segment))
    return hidden
