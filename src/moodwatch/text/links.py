"""Which parts of a link may name an account.

No list of the links that do could be complete. So every part is taken for a name, unless the link
is recognised as an article's or a shortener's, or the part is a word that addresses are made of.
"""

import re
from collections.abc import Callable

# Latin, Greek and Cyrillic. Scripts that use no spaces would run a sentence into the link.
_LETTERS = "0-9A-Za-z_\u00c0-\u024f\u0370-\u04ff"
_REST = f"[!#-;=?-~{_LETTERS}]*[{_LETTERS}/=]"
# With a scheme, or else a host and a path.
LINK = rf"(?i-u:https?://|at://|www\.|\b(?:[\w-]+\.)+[a-z]{{2,12}}/){_REST}"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their links are one code, which is drawn at random.
SHORTENERS = _words("""
    t.co bit.ly j.mp buff.ly ow.ly hubs.ly dlvr.it ift.tt trib.al goo.gl youtu.be tinyurl.com is.gd
    lnkd.in wp.me amzn.to chng.it pic.twitter.com pic.x.com reut.rs bbc.in nyti.ms wapo.st cnn.it
    apne.ws on.ft.com on.wsj.com bloom.bg glo.bo aje.io
""")
_PICTURES = ("pic.twitter.com", "pic.x.com")  # Scrapers join these to the last word of a post.
# The parts of a publisher's site.
_SECTIONS = _words("""
    news article articles story entry blog blogs live world politics business economy finance money
    markets sport sports football health science environment climate technology tech culture
    entertainment education society opinion comment commentisfree lifestyle travel weather local
    national europe programmes government guidance publications press research content doi abs
    notizie cronaca politica economia esteri mondo noticia noticias internacional sociedad espana
    actualite actualites politique international societe nachrichten politik wirtschaft ausland
""")
# Next to one of these is a person, whatever the rest looks like.
_PEOPLE = _words("""
    people person profile profiles user users u in pub author authors by member members account
    channel c staff contributor contributors status statuses posts
""")
# These name no one, wherever they stand.
_PLAIN = (
    _PEOPLE
    | _SECTIONS
    | {""}
    | _words("""
    i web p s r reel tv watch shorts hashtag search intent explore post photo video stories
    profile.php index.html
""")
)
_BEFORE_POST_ID = _words("status statuses post reel shorts")
_PLAIN_HOSTS = _words("www m mobile amp web news blog edition en de es fr it pt uk us")
_SECOND_LEVEL = _words("co com org net gov ac edu nhs")

_PARTS = re.compile(r"(?i)(https?://|)([^/?#]*)([^?#]*)(.*)", re.DOTALL)
_OPENING = re.compile(r"(?:/[a-z]{2}(?:[-_][a-z]{2})?|/amp)?/(?:[a-z]+-(?=news/))?([^/]*)")
_HEADLINE = re.compile(r"(?:[^-/]+-+){4}[^-/]")  # More words than a name has.
_DATED = re.compile(r"/(?:19|20)[0-9]{2}/(?:[01]?[0-9]|[a-z]{3})/")
_DIGIT = re.compile("[0-9]")
_VALUE = re.compile(r"(?:(?<=[?&#])([\w.-]+=))?([^?&#/!]+)")


def hide_names(link: str, hide: Callable[[str], str]) -> str:
    """The link with `hide` applied to each part that may name an account.

    An article's link still opens it, though the values of its query are hidden too.
    """
    if link.startswith("at://"):  # Its one name is known to be first.
        return link
    scheme, host, path, query = _PARTS.findall(link)[0]
    lower = path.lower()
    words = lower.split("/")
    has_person = not _PEOPLE.isdisjoint(words) or "/@" in path or "/~" in path
    opening = _OPENING.match(lower)
    is_publishers = opening and opening[1] in _SECTIONS and not has_person
    is_short = host.lower() in SHORTENERS or host.endswith(_PICTURES)
    if not (is_publishers or (len(words) <= 2 and is_short)):
        host = _hide_subdomains(host, hide)
        if has_person or not _is_article(lower, words):
            path = _hide_segments(path, hide, with_headlines=has_person)
    if query:
        query = _hide_values(query, hide, spared="v=" if path == "/watch" else "")
    return str(scheme + host + path + query)


def _is_article(path: str, words: list[str]) -> bool:
    """Whether a path has a date, or a section and a headline."""
    return bool(_DATED.search(path)) or (
        not _SECTIONS.isdisjoint(words) and any(map(_HEADLINE.match, words))
    )


def _hide_subdomains(host: str, hide: Callable[[str], str]) -> str:
    if host.removeprefix("www.").count(".") < 2 and "@" not in host:
        return host
    login, at, host = host.rpartition("@")
    labels = host.split(".")
    own = 3 if len(labels) > 2 and labels[-2].lower() in _SECOND_LEVEL else 2
    if labels[-1].partition(":")[0].isdigit():
        own = len(labels)
    inner = [label if label.lower() in _PLAIN_HOSTS else hide(label) for label in labels[:-own]]
    return (login and hide(login)) + at + ".".join([*inner, *labels[-own:]])


def _hide_segments(path: str, hide: Callable[[str], str], *, with_headlines: bool) -> str:
    hidden, before = [], ""
    for segment in path.split("/"):
        word = segment.lower()
        if word in _PLAIN:
            hidden.append(segment)
        elif _HEADLINE.match(word):
            hidden.append(hide(segment) if with_headlines else segment)
        else:
            is_post_id = before in _BEFORE_POST_ID and _DIGIT.search(word)
            hidden.append(segment if is_post_id else hide(segment))
        before = word
    return "/".join(hidden)


def _hide_values(query: str, hide: Callable[[str], str], spared: str) -> str:
    def hidden(pair: re.Match[str]) -> str:
        return pair[0] if pair[1] == spared else (pair[1] or "") + hide(pair[2])

    return _VALUE.sub(hidden, query)
